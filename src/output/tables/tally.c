#include "output/tables/tally.h"

const struct tally_row *tally_add(struct tally *tally, const void *key, size_t length, uint64_t count)
{
	struct tally_row *row;
	tally->total += count;
	HASH_FIND(hh, tally->rows, key, length, row);
	if (row) {
		row->count += count;
		return row;
	}
	if (tally->byte_limit && tally->bytes >= tally->byte_limit) {
		tally->other += count;
		return NULL;
	}
	size_t size = tally->extra_size + sizeof(*row) + length + 1;
	row = (void *)((char *)arena_alloc(&tally->arena, size) + tally->extra_size);
	memcpy(row->key, key, length);
	row->length = length;
	HASH_ADD_KEYPTR(hh, tally->rows, row->key, length, row);
	tally->row_count++;
	tally->bytes += size;
	row->count = count;
	return row;
}

const struct tally_row **tally_sorted(const struct tally *tally, int (*compare)(const void *, const void *))
{
	const struct tally_row **rows = xalloc((tally->row_count + 1) * sizeof(*rows));
	size_t count = 0;
	for (const struct tally_row *row = tally->rows; row; row = row->hh.next)
		rows[count++] = row;
	sort_items(rows, count, sizeof(*rows), compare);
	return rows;
}

int tally_by_key(const void *left, const void *right)
{
	return strverscmp((*(const struct tally_row *const *)left)->key,
	                  (*(const struct tally_row *const *)right)->key);
}

int tally_by_count(const void *left, const void *right)
{
	int order = compare_u64((*(const struct tally_row *const *)right)->count,
	                        (*(const struct tally_row *const *)left)->count);
	return order ? order : tally_by_key(left, right);
}

void tally_free(struct tally *tally)
{
	HASH_CLEAR(hh, tally->rows);
	arena_free(&tally->arena);
	*tally = (struct tally){ 0 };
}
