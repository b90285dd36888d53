/* Prices an order. It has a bug, which doc/tutorial.md finds. */
#include <stdio.h>

struct item {
	const char *name;
	int cents, quantity;
};

struct tier {
	int least_quantity, percent_off;
};

static const struct tier tiers[] = { { 1, 0 }, { 10, 5 }, { 100, 20 } };

static int discount(int quantity)
{
	int low = 0, high = 2;
	while (low < high) {
		int middle = (low + high + 1) / 2;
		if (tiers[middle].least_quantity < quantity)
			low = middle;
		else
			high = middle - 1;
	}
	return tiers[low].percent_off;
}

static int price(const struct item *item)
{
	int full = item->cents * item->quantity;
	return full - full * discount(item->quantity) / 100;
}

int main(void)
{
	static const struct item order[] = { { "bolt", 20, 250 }, { "hinge", 300, 10 }, { "drill", 8000, 1 } };
	int total = 0;
	for (int i = 0; i < 3; i++)
		total += price(&order[i]);
	printf("total: %d cents\n", total);
	return 0;
}
