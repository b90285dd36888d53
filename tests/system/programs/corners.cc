// What is easily taken for something else.
#include <array>
#include <cmath>
#include <cstdlib>
#include <forward_list>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

template <class T> struct Arena {
	using value_type = T;
	std::pair<char *, char *> range{};
	Arena() = default;
	template <class U> Arena(const Arena<U> &)
	{
	}
	T *allocate(size_t count)
	{
		return static_cast<T *>(calloc(count, sizeof(T)));
	}
	void deallocate(T *block, size_t)
	{
		free(block);
	}
};

struct Json {
	std::variant<int, std::vector<Json>, std::map<std::string, Json>> v;
};

struct Named {
	long name = 7;
	virtual ~Named() = default;
};
struct Counted {
	int count = 1;
	virtual ~Counted() = default;
};
struct Both : Named, Counted {
	int own = 9;
};
struct Sharing : virtual Counted {
	int more = 2;
};

using Inner = std::variant<int, char>;
using Value = std::variant<const char *, void *, std::string, float, double, Inner>;

int answer = 42;
std::map<int, int, std::less<int>, Arena<std::pair<const int, int>>> pooled{ { 1, 10 }, { 2, 20 } };
std::map<std::optional<int>, int> by_optional{ { std::nullopt, 1 }, { 2, 20 } };
std::forward_list<int> chain{ 1, 2, 3 };
std::weak_ptr<int> expired = std::make_shared<int>(1);
std::optional<std::array<int, 4>> no_array;
std::optional<int> no_number;
std::reference_wrapper<int> wrapped = answer;
std::vector<Value> values{ "0x10", std::string("\xff"), 0.1f, 0.123456789, double(NAN), Inner(97), Inner('a') };
Json json{ std::map<std::string, Json>{ { "a", Json{ std::map<std::string, Json>{ { "b", Json{ 5 } } } } } } };
Sharing sharing;

void look(Counted *counted, Both *both, Counted *null)
{
}

int main()
{
	Both both;
	look(&both, &both, nullptr);
}
