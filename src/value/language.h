/* The source languages that probectl tells apart. */
#pragma once

enum language {
	LANGUAGE_UNSTATED, /* as in the units that dwz shares among others, and in BTF */
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
	LANGUAGE_FORTRAN,
	LANGUAGE_ASSEMBLY,
	LANGUAGE_OTHER,
};
