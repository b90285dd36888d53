#include "unit.h"

static SRunner *runner;

void unit_register(const char *file, const TTest *test)
{
	static const char *current_file;
	static TCase *current_case;
	if (!runner)
		runner = srunner_create(NULL);
	if (!same_text(file, current_file)) {
		Suite *suite = suite_create(base_name(file));
		current_file = file;
		current_case = tcase_create(base_name(file));
		tcase_set_timeout(current_case, 120);
		suite_add_tcase(suite, current_case);
		srunner_add_suite(runner, suite);
	}
	tcase_add_test(current_case, test);
}

int main(void)
{
	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
