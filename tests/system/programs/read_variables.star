# Run by delve: prints the numbers and strings in scope at the first hits of each breakpoint, as lines of JSON.
# The test puts `MOST_HITS` before this text.
SHADOWED, RESULT = 2, 16
SCOPE = {"GoroutineID": -1}
LIMITS = {"MaxVariableRecurse": 2, "MaxStringLen": 200, "MaxArrayValues": 0, "MaxStructFields": -1}


def add_leaves(path, variable, leaves):
    kind = variable.Kind
    if variable.Unreadable:
        return
    if kind.rstrip("123468") in ("int", "uint"):
        # Where the number is that of a named constant, delve has 0 for it here.
        plain = variable if variable.Type == kind else eval(SCOPE, "%s(%s)" % (kind, path), LIMITS).Variable
        leaves.append('"%s": %d' % (path, plain.Value))
    elif kind == "bool":
        leaves.append('"%s": %s' % (path, "true" if variable.Value else "false"))
    elif kind == "slice":
        leaves.append('"%s.len": %d' % (path, variable.Len))
    elif kind == "string" and variable.Len < 200:
        leaves.append('"%s": %s' % (path, [int(byte) for byte in variable.Value.elem_ords()]))
    elif kind == "struct":
        for child in variable.Children:
            if child.Kind != "struct":
                add_leaves(path + "." + child.Name, child, leaves)


def main():
    hits = {}
    for _ in range(1000000):
        state = raw_command("continue").State
        if state.Exited:
            return
        thread = state.CurrentThread
        if not thread.Breakpoint or thread.File != thread.Breakpoint.File or thread.File[0] == "<":
            continue  # in a wrapper
        place = "%s:%d" % (thread.File, thread.Breakpoint.Line)
        leaves = []
        for variable in list(function_args(SCOPE, LIMITS).Args) + list(local_vars(SCOPE, LIMITS).Variables):
            # At the entry, a result has whatever was on the stack.
            unwanted = SHADOWED | (RESULT if thread.Line == variable.DeclLine else 0)
            if not int(variable.Flags) & unwanted and variable.Name[0] not in "~.":
                add_leaves(variable.Name, variable, leaves)
        print('{"place": "%s", "values": {%s}}' % (place, ", ".join(leaves)))
        hits[place] = hits.get(place, 0) + 1
        if hits[place] == MOST_HITS:
            clear_breakpoint(thread.Breakpoint.ID, "")
