/*
 * libdw sorts all of a unit's rows into one list, so that none can be traced to its sequence. But a function that
 * --gc-sections dropped keeps its sequence, from address 0 on, and a long one reaches in among the live rows:
 *
 *     0x1129 line 3     0x112c line 349 (dropped)     0x1133 line 4     0x1138 line 350 (dropped)
 *
 * So the line program (DWARF 5, section 6.2) is run here. libdw still reads the table of files.
 */
#include "dwarf/line_program.h"

#include "dwarf/die.h"
#include "image/cursor.h"

struct line_machine {
	struct unit *unit;
	struct cursor code;
	/* From the header. */
	unsigned instruction_size, line_range, first_special;
	int line_base;
	bool starts_as_statement;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	Dwarf_Files *files;
	string_list paths; /* by number; NULL until needed */

	struct row row;
	uint64_t file;
	struct line_sequence sequence;
};

static bool read_header(struct line_machine *machine)
{
	struct cursor *code = &machine->code;
	uint64_t length = cursor_number(code, 4);
	unsigned offset_size = length == UINT32_MAX ? 8 : 4;
	*code = cursor_part(code, offset_size == 8 ? cursor_number(code, 8) : length);
	uint64_t version = cursor_number(code, 2);
	cursor_part(code, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	struct cursor header = cursor_part(code, cursor_number(code, offset_size));
	machine->instruction_size = (unsigned)cursor_number(&header, 1);
	uint64_t operations_per_instruction = version >= 4 ? cursor_number(&header, 1) : 1;
	machine->starts_as_statement = cursor_number(&header, 1);
	machine->line_base = (int)sign_extend(cursor_number(&header, 1), 8);
	machine->line_range = (unsigned)cursor_number(&header, 1);
	machine->first_special = (unsigned)cursor_number(&header, 1);
	machine->operand_counts = cursor_part(&header, machine->first_special - 1).at;
	return !header.has_overrun && !code->has_overrun && version <= 5 && operations_per_instruction <= 1 &&
	       machine->line_range;
}

static void begin_sequence(struct line_machine *machine)
{
	machine->row = (struct row){ .position.line = 1, .is_statement = machine->starts_as_statement };
	machine->file = 1;
	machine->sequence = (struct line_sequence){ 0 };
}

static const char *current_path(struct line_machine *machine)
{
	if (machine->file >= machine->paths.count)
		return NULL;
	const char **path = &machine->paths.items[machine->file];
	if (!*path)
		*path = source_path(machine->unit->info, die_string(&machine->unit->skeleton, DW_AT_comp_dir),
		                    dwarf_filesrc(machine->files, machine->file, NULL, NULL));
	return *path;
}

static void add_row(struct line_machine *machine)
{
	struct line_sequence *sequence = &machine->sequence;
	struct row *row = &machine->row;
	row->position.file = current_path(machine);
	if (sequence->rows.count == 0 || sequence->rows.items[sequence->rows.count - 1].address <= row->address)
		PUSH(machine->unit->info->arena, &sequence->rows, *row);
	row->ends_prologue = false;
}

static void end_sequence(struct line_machine *machine)
{
	struct line_sequence sequence = machine->sequence;
	struct debug_info *info = machine->unit->info;
	sequence.start = sequence.rows.count ? sequence.rows.items[0].address : 0;
	sequence.end = machine->row.address;
	if (range_is_live_code(info->image, (struct range){ sequence.start, sequence.end }))
		PUSH(info->arena, &machine->unit->sequences, sequence);
	begin_sequence(machine);
}

static void run_extended(struct line_machine *machine)
{
	struct cursor operation = cursor_part(&machine->code, cursor_unsigned(&machine->code));
	uint64_t opcode = cursor_number(&operation, 1);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.address = cursor_number(&operation, MIN((size_t)(operation.end - operation.at), 8));
}

static void run_standard(struct line_machine *machine, unsigned opcode)
{
	struct cursor *code = &machine->code;
	struct row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_unsigned(code) * machine->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->position.line += (unsigned)cursor_signed(code);
		break;
	case DW_LNS_set_file:
		machine->file = cursor_unsigned(code);
		break;
	case DW_LNS_set_column:
		row->position.column = (unsigned)cursor_unsigned(code);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_const_add_pc:
		row->address +=
			(uint64_t)((255 - machine->first_special) / machine->line_range) * machine->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_number(code, 2);
		break;
	case DW_LNS_set_prologue_end:
		row->ends_prologue = true;
		break;
	default:
		for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
			cursor_unsigned(code);
	}
}

static void run(struct line_machine *machine)
{
	begin_sequence(machine);
	while (machine->code.at < machine->code.end) {
		unsigned opcode = (unsigned)cursor_number(&machine->code, 1);
		if (opcode >= machine->first_special) {
			unsigned step = opcode - machine->first_special;
			machine->row.address += (uint64_t)(step / machine->line_range) * machine->instruction_size;
			machine->row.position.line += (unsigned)machine->line_base + step % machine->line_range;
			add_row(machine);
		} else if (opcode) {
			run_standard(machine, opcode);
		} else {
			run_extended(machine);
		}
	}
}

static void note_unreadable(struct debug_info *info)
{
	if (!info->has_unreadable_lines)
		note(info->image->set->notes,
		     "%s has a line table that is damaged or of an unknown form, so some lines are missing; rebuild it",
		     info->image->name);
	info->has_unreadable_lines = true;
}

struct unit *unit_with_rows(struct unit *unit)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct line_machine machine = { .unit = unit };
	if (unit->has_rows)
		return unit;
	unit->has_rows = true;
	Elf_Data *section = debug_section(unit->info->dwarf, ".debug_line");
	if (!section || !dwarf_hasattr(&unit->skeleton, DW_AT_stmt_list))
		return unit;
	if (dwarf_getsrcfiles(&unit->skeleton, &machine.files, &machine.paths.count) != 0) {
		note_unreadable(unit->info);
		return unit;
	}
	machine.paths.items = ARENA_ARRAY(&scratch, const char *, machine.paths.count);
	machine.code = cursor_in(section, die_number(&unit->skeleton, DW_AT_stmt_list, UINT64_MAX));
	if (read_header(&machine))
		run(&machine);
	else
		note_unreadable(unit->info);
	SORT(&unit->sequences, compare_leading_u64);
	return unit;
}
