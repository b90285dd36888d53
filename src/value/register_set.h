/*
 * A set of registers. They go by probectl's own numbers, which are dense: an architecture's table maps DWARF's
 * numbers, which have gaps, onto them. A number that stands for no real register, such as REGISTER_CFA, is in no set.
 */
#pragma once

#include "base/util.h"

enum { MAX_REGISTERS = 68 };

/* With its own alignment, it would pad each struct that has one. */
typedef unsigned __int128 register_bits __attribute__((aligned(8)));

typedef struct {
	register_bits bits;
} register_set;

#define NO_REGISTERS ((register_set){ 0 })
#define ALL_REGISTERS ((register_set){ ~(register_bits)0 })

static inline register_set registers_of(uint64_t number)
{
	return (register_set){ number < MAX_REGISTERS ? (register_bits)1 << number : 0 };
}

static inline register_set registers_range(unsigned first, unsigned count)
{
	return (register_set){ (register_bits)low_bits(UINT64_MAX, count) << first };
}

static inline register_set registers_union(register_set left, register_set right)
{
	return (register_set){ left.bits | right.bits };
}

static inline register_set registers_common(register_set left, register_set right)
{
	return (register_set){ left.bits & right.bits };
}

static inline register_set registers_without(register_set set, register_set removed)
{
	return (register_set){ set.bits & ~removed.bits };
}

static inline void registers_add(register_set *set, register_set added)
{
	*set = registers_union(*set, added);
}

static inline bool registers_are_empty(register_set set)
{
	return !set.bits;
}

static inline bool registers_equal(register_set left, register_set right)
{
	return left.bits == right.bits;
}

static inline bool registers_overlap(register_set left, register_set right)
{
	return !registers_are_empty(registers_common(left, right));
}

/* Whether each of `part` is in `whole`. */
static inline bool registers_within(register_set part, register_set whole)
{
	return registers_are_empty(registers_without(part, whole));
}

static inline bool registers_have(register_set set, uint64_t number)
{
	return registers_overlap(set, registers_of(number));
}

/* The lowest number in it; MAX_REGISTERS if it is empty. */
static inline unsigned registers_first(register_set set)
{
	uint64_t low = (uint64_t)set.bits, high = (uint64_t)(set.bits >> 64);
	if (low)
		return (unsigned)__builtin_ctzll(low);
	return high ? 64 + (unsigned)__builtin_ctzll(high) : MAX_REGISTERS;
}

static inline unsigned registers_count(register_set set)
{
	return (unsigned)(__builtin_popcountll((uint64_t)set.bits) + __builtin_popcountll((uint64_t)(set.bits >> 64)));
}
