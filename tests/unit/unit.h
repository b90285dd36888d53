/* Check tests that register themselves, one suite for each file. */
#pragma once

#include <check.h>

#include "base/error.h"

void unit_register(const char *file, const TTest *test);

#define UNIT_TEST(name) \
	static void name##_body(int iteration); \
	static const TTest name##_test = { #name, name##_body, __FILE__, __LINE__ }; \
	__attribute__((constructor)) static void name##_register(void) \
	{ \
		unit_register(__FILE__, &name##_test); \
	} \
	static void name##_body(int iteration __attribute__((unused)))

#define ASSERT_OK(call) \
	do { \
		struct error *unexpected = (call); \
		ck_assert_msg(!unexpected, "%s: %s", #call, unexpected ? unexpected->message : ""); \
	} while (0)
