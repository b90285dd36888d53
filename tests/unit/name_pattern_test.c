#include "dwarf/names/name_pattern.h"
#include "unit.h"

static bool matches(const char *typed, bool in_any_namespace, const char *name, const char *mangled)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct name_pattern pattern = name_pattern_parse(&arena, typed, in_any_namespace);
	return name_pattern_matches_literally(&pattern, name) &&
	       name_pattern_match_parameters(&pattern, mangled) == NAME_LITERAL;
}

UNIT_TEST(a_bare_name_matches_in_a_namespace_only_on_the_second_try)
{
	ck_assert(!matches("add", false, "shop::Cart::add", NULL));
	ck_assert(matches("add", true, "shop::Cart::add", NULL));
	ck_assert(matches("Cart::add", true, "shop::Cart::add", NULL));
	ck_assert(!matches("art::add", true, "shop::Cart::add", NULL));
	ck_assert(!matches("::add", true, "shop::add", NULL));
}

UNIT_TEST(template_arguments_tags_and_blanks_may_be_left_out)
{
	ck_assert(matches("max", false, "max<unsigned int>", NULL));
	ck_assert(matches("Box::get", false, "Box<pair<int, int> >::get", NULL));
	ck_assert(matches("Box<pair<int,int>>::get", false, "Box<pair<int, int> >::get", NULL));
	ck_assert(!matches("max<int>", false, "max<long>", NULL));
	ck_assert(matches("name", false, "(anonymous namespace)::name[abi:cxx11]", NULL));
	ck_assert(matches("bank::Account::fmt", false, "<bank::Account as core::fmt::Debug>::fmt", NULL));
}

UNIT_TEST(operators_and_go_methods_are_not_globs)
{
	ck_assert(matches("Vec::operator*", false, "Vec::operator*", NULL));
	ck_assert(!matches("Vec::operator*", false, "Vec::operator+", NULL));
	ck_assert(matches("Vec::operator[]", false, "Vec::operator[]", NULL));
	ck_assert(matches("Vec::operator()", false, "Vec::operator()", NULL));
	ck_assert(matches("main.(*T).f", false, "main.(*T).f", NULL));
	ck_assert(!matches("main.(*T).f", false, "main.(*BigT).f", NULL));
	ck_assert(matches("shop::*::a?d", false, "shop::Cart::add", NULL));
}

UNIT_TEST(a_parameter_list_picks_one_overload)
{
	ck_assert(matches("add(int)", true, "shop::Cart::add", "_ZN4shop4Cart3addEi"));
	ck_assert(!matches("add(int)", true, "shop::Cart::add", "_ZN4shop4Cart3addEPKc"));
	ck_assert(matches("add(const char *)", true, "shop::Cart::add", "_ZN4shop4Cart3addEPKc"));
}

struct spelling {
	const char *typed, *name;
	enum name_match match;
};

/* As the second pass of a search finds them, in any namespace. */
static void check_spellings(enum language language, const struct spelling *spellings, size_t count)
{
	AUTO_ARENA struct arena arena = { 0 };
	for (const struct spelling *each = spellings; each < spellings + count; each++) {
		struct name_pattern pattern = name_pattern_parse(&arena, each->typed, true);
		enum name_match match = name_pattern_match(&pattern, language, each->name);
		ck_assert_msg(match == each->match, "%s fits %s by %d", each->typed, each->name, match);
	}
}

#define GNU_STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

UNIT_TEST(a_cxx_name_has_many_spellings)
{
	static const struct spelling spellings[] = {
		{ "std::vector<a::B>::at", "std::__1::vector<a::B, std::__1::allocator<a::B> >::at", NAME_EQUIVALENT },
		{ "vector<B>::at", "std::vector<a::B, std::allocator<a::B> >::at", NAME_LOOSE },
		{ "std::vector<int>::at", "std::vector<int, Pool<int> >::at", NAME_DIFFERS },
		{ "std::vector<int>::at", "std::vector<int, std::allocator<long> >::at", NAME_DIFFERS },
		{ "vector<int>::at", "my::vector<int, std::allocator<int> >::at", NAME_DIFFERS },
		{ "std::vector<int>::a*", "std::vector<int, std::allocator<int> >::at", NAME_EQUIVALENT },
		{ "std::map<std::string,int>::operator[]",
		  "std::map<" GNU_STRING ", int, std::less<" GNU_STRING " >, std::allocator<std::pair<const " GNU_STRING
		  ", int> > >::operator[]",
		  NAME_EQUIVALENT },
		{ "std::set<int>::find", "std::set<int, std::greater<int>, std::allocator<int> >::find", NAME_DIFFERS },
		{ "f<std::string>", "f<std::__cxx11::basic_string<char> >", NAME_EQUIVALENT },
		{ "f<" GNU_STRING ">", "f<std::__cxx11::basic_string<char> >", NAME_EQUIVALENT },
		{ "f<string>", "f<" GNU_STRING " >", NAME_LOOSE },
		{ "f<std::string>", "f<std::__cxx11::basic_string<wchar_t> >", NAME_DIFFERS },
		{ "f<std::wstring>", "f<std::__cxx11::basic_string<wchar_t> >", NAME_EQUIVALENT },
		{ "std::string::append", GNU_STRING "::append", NAME_EQUIVALENT },
		{ "std::basic_ostream<char>::flush", "std::ostream::flush", NAME_EQUIVALENT },
		{ "Box<int>::get", "Box<long>::get", NAME_DIFFERS },
		{ "Box<int>::get", "Box<int, char>::get", NAME_DIFFERS },
		{ "Box<int>::get", "Box<int*>::get", NAME_DIFFERS },
		{ "Box<long>::get", "Box<long long int>::get", NAME_DIFFERS },
		{ "Box<char>::get", "Box<signed char>::get", NAME_DIFFERS },
		{ "Box<unsigned long>::get", "Box<long unsigned int>::get", NAME_EQUIVALENT },
		{ "Box<std::size_t, unsigned, int8_t>::get", "Box<unsigned long, unsigned int, signed char>::get",
		  NAME_EQUIVALENT },
		{ "f<const char*>", "f<char const*>", NAME_EQUIVALENT },
		{ "f<const char*>", "f<char* const>", NAME_DIFFERS },
		{ "f<3, 'a', -1>", "f<3ul, (char)97, -1l>", NAME_EQUIVALENT },
		{ "f<1>", "f<-1>", NAME_DIFFERS },
		{ "f<const Local>", "f<(anonymous namespace)::Local const>", NAME_EQUIVALENT },
		{ "V::operator size_t", "V::operator long unsigned int", NAME_EQUIVALENT },
		{ "V::operator< <size_t>", "V::operator<<unsigned long>", NAME_EQUIVALENT },
		{ "V::operator<< <size_t>", "V::operator< <unsigned long>", NAME_DIFFERS },
	};
	check_spellings(LANGUAGE_CXX, spellings, COUNT_OF(spellings));
}

UNIT_TEST(a_parameter_list_has_many_spellings)
{
	static const struct spelling spellings[] = {
		{ "f(const std::string&)", "(" GNU_STRING " const&)", NAME_EQUIVALENT },
		{ "f(std::string&)", "(" GNU_STRING " const&)", NAME_DIFFERS },
		{ "f(std::string&)", "(" GNU_STRING "&&)", NAME_DIFFERS },
		{ "f(const size_t, uint8_t)", "(unsigned long, unsigned char)", NAME_EQUIVALENT },
		{ "f(int)", "(int, int)", NAME_DIFFERS },
		{ "f(void) const", "() const", NAME_EQUIVALENT },
		{ "f(int) const", "(int)", NAME_DIFFERS },
		{ "f(int)", "(int) const", NAME_LOOSE },
		{ "f(int (*)(int64_t))", "(int (*)(long))", NAME_EQUIVALENT },
	};
	AUTO_ARENA struct arena arena = { 0 };
	for (const struct spelling *each = spellings; each < spellings + COUNT_OF(spellings); each++) {
		struct name_pattern pattern = name_pattern_parse(&arena, each->typed, true);
		ck_assert_msg(name_pattern_match_parameter_list(&pattern, each->name) == each->match, "%s and %s",
		              each->typed, each->name);
	}
}

UNIT_TEST(a_rust_method_belongs_to_its_type_wherever_its_impl_is)
{
	static const char elsewhere[] = "p::parse::<impl core::str::traits::FromStr for p::Version>::from_str";
	static const struct spelling spellings[] = {
		{ "Version::from_str", elsewhere, NAME_EQUIVALENT },
		{ "Version::*", elsewhere, NAME_EQUIVALENT },
		{ "FromStr::from_str", elsewhere, NAME_DIFFERS },
		{ "<Version as FromStr>::from_str", elsewhere, NAME_LOOSE },
		{ "<_ as std::str::FromStr>::from_str", elsewhere, NAME_LOOSE },
		{ "<Version as Parse>::from_str", elsewhere, NAME_DIFFERS },
		{ "p::Wrap::peek", "p::parse::<impl p::Wrap<T>>::peek", NAME_EQUIVALENT },
		{ "Wrap<u8>::map", "<p::Wrap<u8>>::map::<i32>", NAME_EQUIVALENT },
		{ "Wrap::map::<i32>", "<p::Wrap<u8>>::map::<i32>", NAME_EQUIVALENT },
		{ "map", "<p::Wrap<u8>>::map::<i32>", NAME_EQUIVALENT },
		{ "Wrap<u16>::map", "<p::Wrap<u8>>::map::<i32>", NAME_DIFFERS },
		{ "<V as From<u8>>::from", "<p::V as core::convert::From<u16>>::from", NAME_DIFFERS },
		{ "<V as Grow>::grow", "<p::V>::grow", NAME_DIFFERS },
		{ "<&str as Grow>::grow", "<&str as p::Grow>::grow", NAME_LOOSE },
		{ "std::vec::Vec<u8>::push", "alloc::vec::Vec<u8, alloc::alloc::Global>::push", NAME_EQUIVALENT },
		{ "regex::Regex::new", "regex::regex::string::Regex::new", NAME_LOOSE },
		{ "p::new", "p::inner::new", NAME_DIFFERS },
	};
	check_spellings(LANGUAGE_RUST, spellings, COUNT_OF(spellings));
}

UNIT_TEST(a_go_name_may_lack_its_import_path_and_its_type_arguments)
{
	static const struct spelling spellings[] = {
		{ "http.(*conn).serve", "net/http.(*conn).serve", NAME_LOOSE },
		{ "http.conn.serve", "net/http.(*conn).serve", NAME_LOOSE },
		{ "ttp.(*conn).serve", "net/http.(*conn).serve", NAME_DIFFERS },
		{ "http.(*conn).serve", "net/http.(*conn).serve.func1", NAME_DIFFERS },
		{ "http.(*Conn).*", "net/http.(*Conn).Close", NAME_LOOSE },
		{ "http.(*Conn).*", "net/http.(*persistConn).Close", NAME_DIFFERS },
		{ "rand.IntN", "math/rand/v2.IntN", NAME_LOOSE },
		{ "yaml.Marshal", "gopkg.in/yaml%2ev3.Marshal", NAME_LOOSE },
		{ "yaml.v3.Marshal", "gopkg.in/yaml%2ev3.Marshal", NAME_LOOSE },
		{ "main.Map", "main.Map[go.shape.[]net/url.URL]", NAME_EQUIVALENT },
		{ "main.Map[...]", "main.Map[go.shape.int]", NAME_EQUIVALENT },
		{ "main.Map[go.shape.int]", "main.Map[go.shape.int]", NAME_EQUIVALENT },
		{ "main.Map[go.shape.int]", "main.Map[go.shape.string]", NAME_DIFFERS },
		{ "url.URL", "main.Map[go.shape.[]net/url.URL]", NAME_DIFFERS },
		{ "main.(*List).Push", "main.(*List[go.shape.int]).Push", NAME_EQUIVALENT },
		{ "main.add", "main.add.abi0", NAME_EQUIVALENT },
	};
	check_spellings(LANGUAGE_GO, spellings, COUNT_OF(spellings));
}

UNIT_TEST(a_glob_rules_out_symbols_by_its_words)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct name_pattern own = name_pattern_parse(&arena, "shop::Cart::a*", true);
	ck_assert(name_pattern_may_match_mangled(&own, LANGUAGE_CXX, "_ZN4shop4Cart3addEi"));
	ck_assert(!name_pattern_may_match_mangled(&own, LANGUAGE_CXX, "_ZN4shop4Item3addEi"));
	struct name_pattern abbreviated = name_pattern_parse(&arena, "std::ostream::*", true);
	ck_assert(name_pattern_may_match_mangled(&abbreviated, LANGUAGE_CXX, "_ZNSo5flushEv"));
}
