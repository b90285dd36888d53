#include "cli/filter/names.h"

struct name *name_of(struct names *names, const char *text)
{
	struct arena *arena = &names->arena;
	struct name *name = MAP_ENTER(arena, &names->by_text, TEXT_KEY(text), struct name);
	if (!name->text) {
		name->text = text;
		name->key = key_named(text);
		PUSH(arena, &names->all, name);
	}
	if (name->sites_searched < names->sites.count && !name->is_recorded)
		name->is_recorded =
			sites_record(&names->sites, name->sites_searched, arena_printf(arena, "args.%s", text));
	name->sites_searched = names->sites.count;
	if (name->key.kind != KEY_VALUE)
		key_update(arena, &name->key, &names->sites);
	return name;
}

const char *term_text(struct names *names, const struct term *term)
{
	return arena_strndup(&names->arena, names->condition + term->span.start, term->span.length);
}

void names_mention(struct names *names, const struct term *term, const char *path, bool is_met)
{
	FOR_EACH(mention, &names->mentions) {
		if (mention->term == term) {
			mention->is_met |= is_met;
			return;
		}
	}
	PUSH(&names->arena, &names->mentions, { term, path, is_met });
}

struct error *names_check(struct names *names)
{
	FOR_EACH(mention, &names->mentions) {
		if (mention->is_met)
			continue;
		struct key key = key_named(mention->path);
		struct error *error = key.kind == KEY_DURATION ? key_check(&key, &names->sites)
		                                               : unknown_key_error(&names->sites, mention->path);
		return error_at(error, names->condition, mention->term->span);
	}
	return NULL;
}

struct error *names_conclude(const struct names *names, const struct notes *notes)
{
	FOR_EACH(each, &names->all) {
		const struct name *name = *each;
		if (name->is_enumerator && !name->was_seen)
			note(notes,
			     "--if met no value called %s; check its spelling, since a recording has only the names "
			     "that occurred",
			     name->text);
		if (name->was_lacking && !name->was_supplied)
			return key_lacking_error(&name->key);
	}
	return NULL;
}
