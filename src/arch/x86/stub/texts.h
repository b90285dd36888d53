/* Comparing a string that a stub has copied with one in the spec. Of a glob, only its literal start is compared. */
#pragma once

#include "arch/x86/stub/site_code.h"

bool stub_can_compare_texts(const struct step *steps, const struct step *step);
/* The string is known. It leaves the result in RAX. */
void stub_compare_texts(const struct site_code *site, const struct step *step, struct code_label *is_undecided);
