// Changes a few words of some containers or their nodes at random, shows them, and puts the words back.
// Everything is in one array at a fixed address, so that every run has the same memory.
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "fixture.h"

alignas(16) static uintptr_t heap[1 << 14];
static size_t used;

void *operator new(size_t size)
{
	used += (size + 15) / 16 * 2;
	return &heap[used - (size + 15) / 16 * 2];
}

void operator delete(void *) noexcept
{
}

void operator delete(void *, size_t) noexcept
{
}

struct Tree {
	std::variant<int, std::string> label;
	std::vector<std::shared_ptr<Tree>> children;
};

struct All {
	std::map<int, std::list<std::string>> lists;
	std::unordered_map<std::string, std::vector<long>> table;
	std::deque<std::unique_ptr<int>> line;
	std::shared_ptr<Tree> tree;
};

OPAQUE void show(All *all)
{
	KEEP(all);
}

int main()
{
	All *all = new All;
	all->tree = std::make_shared<Tree>();
	for (int i = 0; i < 6; i++) {
		all->lists[i].assign(i % 3, std::string(i * 7, 'x'));
		all->table[std::to_string(i)].assign(i, i);
		all->line.push_back(std::make_unique<int>(i));
		all->tree->children.push_back(std::make_shared<Tree>(Tree{ std::to_string(i), { all->tree } }));
	}
	std::mt19937_64 random;
	for (int round = 0; round < 300; round++) {
		std::pair<uintptr_t *, uintptr_t> changes[8];
		for (auto &[word, before] : changes) {
			word = &heap[random() % used];
			before = *word;
			const uintptr_t choices[] = { 0, random() % 40, (uintptr_t)&heap[random() % used], random() };
			*word = choices[random() % 4];
		}
		show(all);
		for (int i = 8; i-- > 0;)
			*changes[i].first = changes[i].second;
	}
}
