/*
 * The kernel's d_path climbs d_parent to the root of a mount, and goes on from where that is mounted. A capture program
 * has no loop, and a choice at each step would multiply its size. So each mount gets a straight chain of its own,
 * which is read to its end whatever it holds, and the recorder cuts and joins them. For /mnt/disk/a/b:
 *
 *     mount   chain starts at           holds              used
 *     0       the file's dentry         b  a  /  /  /      b  a        up to mount 0's root
 *     1       mount 0's mountpoint      disk  mnt  /  /    disk  mnt   mount 1 is its own parent: the top
 *
 * A dentry knows no mount, so its path starts at the root of its filesystem.
 */
#include "value/view/kernel_path.h"

enum { LONGEST_NAME = 255, LONGEST_FOLDER = 63 };

/* How many names each mount's chain has. */
static const unsigned depths[] = { 12, 6, 3, 3 };

/*
 * The parts are, for each mount, its address and its root; then the address of the last one's parent. Then come the
 * chains: a dentry and its name, and so on, and at the end a dentry alone. A dentry's view has just one chain.
 */
enum { MOUNTS = COUNT_OF(depths), MOUNT_PARTS = MOUNTS * 2 + 1 };

struct climb {
	struct arena *arena;
	const char *path; /* its end, so far */
	const char *note; /* why the climb stopped short, or NULL */
};

static bool can_use(struct climb *climb, const struct value *part)
{
	climb->note = part->note;
	return !part->note;
}

/* `root` is NULL for a dentry's view. False if the climb is over: it has a note, or met a dentry that is in no tree. */
static bool climb_chain(struct climb *climb, const struct value *chain, unsigned depth, const struct value *root)
{
	for (unsigned i = 0; can_use(climb, &chain[0]); i++, chain += 2) {
		if (root && chain[0].low == root->low)
			return true;
		if (i == depth) {
			climb->note = NOTE_TRUNCATED;
			return false;
		}
		const struct value *name = &chain[1], *parent = &chain[2];
		if (!can_use(climb, parent) || !can_use(climb, name))
			return false;
		bool is_top = parent->low == chain[0].low;
		if (is_top && name->length == 1 && name->text[0] == '/' && !root)
			return true;
		if (is_top) {
			/* A pipe, a socket or a memfd has at most a name. Anything else has been moved out of its
			 * mount. */
			bool is_named = !*climb->path && name->length && name->text[0] != '/';
			climb->path = is_named ? arena_strndup(climb->arena, name->text, name->length) : "";
			climb->note = is_named ? NULL : NOTE_UNREACHABLE ": it has no path";
			return false;
		}
		climb->path = arena_printf(climb->arena, "/%.*s%s", (int)name->length, name->text, climb->path);
	}
	return false;
}

static void climb_mounts(struct climb *climb, const struct value *parts)
{
	const struct value *chain = parts + MOUNT_PARTS;
	for (size_t i = 0; i < MOUNTS; chain += depths[i++] * 2 + 1) {
		const struct value *mount = &parts[i * 2], *root = mount + 1, *parent = mount + 2;
		if (!can_use(climb, mount) || !can_use(climb, root) || !climb_chain(climb, chain, depths[i], root) ||
		    !can_use(climb, parent) || parent->low == mount->low)
			return;
	}
	climb->note = NOTE_TRUNCATED;
}

/* It is the start of a path that is missing, so dots stand there. */
static bool render_climb(const struct climb *climb, struct value *view)
{
	if (!climb->note)
		return render_text(view, *climb->path ? climb->path : "/");
	if (!*climb->path && !same_text(climb->note, NOTE_TRUNCATED))
		return render_missing(view, climb->note);
	view->note = NOTE_TRUNCATED;
	return render_text(view, arena_printf(climb->arena, "...%s", climb->path));
}

static bool render_path(const struct rendering *rendering, struct value *view)
{
	struct climb climb = { rendering->arena, "", NULL };
	climb_mounts(&climb, rendering->parts);
	return render_climb(&climb, view);
}

static bool render_dentry(const struct rendering *rendering, struct value *view)
{
	struct climb climb = { rendering->arena, "", NULL };
	climb_chain(&climb, rendering->parts, depths[0], NULL);
	return render_climb(&climb, view);
}

struct planner {
	struct arena *arena;
	struct view *view;
	bool lacks_member;
};

/* It follows a pointer first. */
static struct object member_of(struct planner *planner, struct object record, const char *name)
{
	struct object member = record;
	if (record.type->kind == TYPE_POINTER)
		record = object_target(planner->arena, record);
	planner->lacks_member |= !object_find_member(planner->arena, record, name, &member);
	return member;
}

static struct object pointer_to(struct arena *arena, const struct type *type, const struct expr *address)
{
	return (struct object){ type_pointer(arena, type), location_value(arena, address), 0 };
}

static void add_chain(struct planner *planner, struct object dentry, unsigned depth, unsigned first_name_size)
{
	struct arena *arena = planner->arena;
	for (unsigned i = 0; i < depth; i++) {
		struct object name = member_of(planner, member_of(planner, dentry, "d_name"), "name");
		struct type *text = type_array(arena, type_character(arena), false, 0);
		text->longest = i ? LONGEST_FOLDER : first_name_size;
		PUSH(arena, &planner->view->parts, dentry);
		PUSH(arena, &planner->view->parts, { text, location_follow(arena, name.location, SPACE_OWN), 0 });
		dentry = member_of(planner, dentry, "d_parent");
	}
	PUSH(arena, &planner->view->parts, dentry);
}

static void add_mounts(struct planner *planner, struct object path, const struct type *mount_type, uint64_t offset)
{
	struct arena *arena = planner->arena;
	const struct expr *inner = object_integer(arena, member_of(planner, path, "mnt"));
	struct object mount = pointer_to(arena, mount_type, expr_with(arena, OP_SUBTRACT, inner, offset));
	struct object starts[MOUNTS + 1] = { member_of(planner, path, "dentry") };
	for (size_t i = 0; i < MOUNTS; i++) {
		PUSH(arena, &planner->view->parts, mount);
		PUSH(arena, &planner->view->parts, member_of(planner, member_of(planner, mount, "mnt"), "mnt_root"));
		starts[i + 1] = member_of(planner, mount, "mnt_mountpoint");
		mount = member_of(planner, mount, "mnt_parent");
	}
	PUSH(arena, &planner->view->parts, mount);
	for (size_t i = 0; i < MOUNTS; i++)
		add_chain(planner, starts[i], depths[i], i ? LONGEST_FOLDER : LONGEST_NAME);
}

struct error *view_kernel_path(struct arena *arena, struct object object, const struct type *mount, struct view *view)
{
	static const struct renderer of_path = { .render = render_path }, of_dentry = { .render = render_dentry };
	struct planner planner = { arena, view, false };
	struct object record = object.type->kind == TYPE_POINTER ? object_target(arena, object) : object;
	const char *tag = record.type->kind == TYPE_STRUCT ? record.type->tag : NULL;
	struct member_path inner;
	if (same_text(tag, "dentry")) {
		*view = (struct view){ .renderer = &of_dentry };
		add_chain(&planner, pointer_to(arena, record.type, location_address(arena, record.location)), depths[0],
		          LONGEST_NAME);
	} else if (!same_text(tag, "file") && !same_text(tag, "path")) {
		return error_hint(error_new("%s is not the kernel's struct file, path or dentry", object.type->name),
		                  "cast it, as in (struct file *)$arg1:path");
	} else if (mount && type_find_member(mount, "mnt", &inner) && inner.count == 1) {
		*view = (struct view){ .renderer = &of_path };
		add_mounts(&planner, same_text(tag, "file") ? member_of(&planner, record, "f_path") : record, mount,
		           inner.steps[0]->bit_offset / 8);
	} else {
		return error_hint(error_new("struct mount is not known here, so mounts cannot be followed"),
		                  "a dentry has its path within its filesystem, as in file->f_path.dentry:path");
	}
	return planner.lacks_member ? error_new("%s is not laid out as any known kernel has it", record.type->name)
	                            : NULL;
}
