/*
 * A loop over a container's elements, as a few words of state and what one turn makes of them. For a list:
 *
 *     word    starts as     becomes        the element
 *     node    list.head     node->next     node->value
 *
 * The starts are expressions over the container; all else is over the words alone, and so is the same for every
 * container of a type. A turn need not yield an element: it may be on its way down a tree, or at an empty slot.
 */
#pragma once

#include "value/object.h"

#define CORRUPT FAULT("the container is corrupt, or half built")

/* Every loop has these two words, before its own: how many elements it has passed, and how many there are. */
enum { POSITION_WORD, LENGTH_WORD, FIRST_OWN_WORD };

struct traversal {
	expr_list starts, nexts;      /* of its own words */
	const struct expr *goes_on;   /* besides the length, if there is one; or NULL */
	const struct expr *is_broken; /* this turn shows that the container is corrupt or half built; or NULL */
	const struct expr *yields;    /* 0 or 1; NULL if every turn does */
	struct object key, element;   /* only a map has a key with a type */
	bool is_indexed;              /* no word changes but the position */
	/* Of a slice or a search: which of the elements it takes, and the length of the whole container. Else NULL. */
	const struct expr *is_wanted, *whole_length;
};

/* Adds a word, which stays as it starts unless traversal_advance says otherwise. */
const struct expr *traversal_word(struct arena *arena, struct traversal *traversal, const struct expr *start);
void traversal_advance(struct traversal *traversal, const struct expr *word, const struct expr *next);
/* An object of an indexed traversal, at that position. */
struct object traversal_at(struct arena *arena, const struct traversal *traversal, struct object object,
                           const struct expr *position);
/* Narrows it to the elements from `start` up to `end`, of `length` in all. */
void traversal_slice(struct arena *arena, struct traversal *traversal, const struct expr *length,
                     const struct expr *start, const struct expr *end);

/*
 * The shapes that several libraries share. Each of the first three returns the node's address, for the caller to find
 * the element in. Links are offsets in a node.
 */
struct links {
	uint64_t next, previous;
};

struct tree_links {
	uint64_t left, right, parent;
};

/* It ends at null. */
const struct expr *traverse_chain(struct arena *arena, struct traversal *traversal, const struct expr *first,
                                  uint64_t next);
/* Linked both ways. The node before the first, which may be null, is also the one after the last. */
const struct expr *traverse_list(struct arena *arena, struct traversal *traversal, const struct expr *first,
                                 struct links links);
/* A binary tree in order. The root's parent is no node. */
const struct expr *traverse_tree(struct arena *arena, struct traversal *traversal, const struct expr *leftmost,
                                 const struct expr *root, struct tree_links links);
void traverse_array(struct arena *arena, struct traversal *traversal, struct object first);

/* `flags` has the top bit of each byte whose slot is full. How far it is from the first to the next, or else 8. */
const struct expr *slots_to_next_full(struct arena *arena, const struct expr *flags);

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
