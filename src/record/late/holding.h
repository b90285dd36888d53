/* The holder's own side; see holder.h. */
#pragma once

#include "record/late/holder.h"

/* In the new child. It ends when no process is left, on a signal, or when the recorder does. */
_Noreturn void holding_main(int channel, pid_t recorder, const struct run_options *options, pid_t command);
