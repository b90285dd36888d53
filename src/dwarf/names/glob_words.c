/*
 * Mangling keeps the letters of each identifier together. So whatever bank::Account::dep* matches has "bank", "Account"
 * and "dep" in its symbol, and three searches of a string rule out the rest.
 */
#include "dwarf/names/glob_words.h"

#include <ctype.h>

#include "dwarf/word_index.h"

/* What a demangler writes for a code, and what cxx_names.c and rust_names.c take for something else. */
static const char unmangled[] =
	"std allocator basic_string basic_istream basic_ostream basic_iostream char_traits (anonymous namespace) "
	"operator new delete co_await lambda unnamed type default arg abi auto decltype nullptr noexcept throw sizeof "
	"const volatile restrict void bool wchar_t char8_t char16_t char32_t unsigned short int long __int128 float "
	"__float128 double _Complex __vector true false TLS init wrapper function for transaction clone alias "
	"closure shim vtable reify impl as dyn mut fn unsafe extern usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 "
	"i128 f16 f32 f64 f128";

static bool is_mangled_as_it_is(const char *word)
{
	return !isdigit((unsigned char)word[0]) && !strstr(unmangled, word) && !strstr(word, "string") &&
	       !strstr(word, "stream");
}

string_list glob_words(struct arena *arena, const char *glob)
{
	string_list words = { 0 };
	/* From the first bracket on there may be types, which have many spellings. */
	const char *end = glob + strcspn(glob, strstr(glob, "::") ? "<[({" : "<[{");
	for (const char *at = glob; at < end && !starts_with(at, "operator");) {
		size_t length = leading_word_length(at);
		const char *word = arena_strndup(arena, at, length);
		if (is_mangled_as_it_is(word))
			PUSH(arena, &words, word);
		at += MAX(length, 1);
	}
	return words;
}

bool words_are_in(const string_list *words, const char *text, const char *other)
{
	FOR_EACH(word, words)
		if (!strstr(text, *word) && !(other && strstr(other, *word)))
			return false;
	return true;
}
