# Reads the preprocessed baseline headers, and writes C that compiles only beside headers that keep their ABI.
# Additions pass, and so does a new member that takes the place of reserved space.

function assert(condition, what) {
    printf "_Static_assert(%s, \"%s has changed\");\n", condition, what
}

function body_of(declaration) {
    sub(/^[^{]*[{]/, "", declaration)
    sub(/[}][^}]*$/, "", declaration)
    return declaration
}

function check_enum(declaration,    body, constants, count, i, name) {
    body = body_of(declaration)
    count = split(body, constants, ",")
    gsub(/WPCRON_/, "OLD_WPCRON_", body)
    print "enum {" body "};"
    for (i = 1; i <= count; i++)
        if (match(constants[i], /WPCRON_[A-Z0-9_]+/)) {
            name = substr(constants[i], RSTART, RLENGTH)
            assert("(long)" name " == (long)OLD_" name, name)
        }
}

function member_name(member) {
    if (match(member, /[(][*][a-z0-9_]+/))
        return substr(member, RSTART + 2, RLENGTH - 2)
    sub(/[[].*/, "", member)
    match(member, /[a-z0-9_]+ *$/)
    return substr(member, RSTART, RLENGTH)
}

function check_struct(declaration,    tag, now, old, members, count, i, name) {
    match(declaration, /wpcron[a-z0-9_]*/)
    tag = substr(declaration, RSTART, RLENGTH)
    now = "struct " tag
    old = "struct old_" tag
    print old " {" body_of(declaration) "};"
    assert("sizeof(" now ") == sizeof(" old ")", "the size of " tag)
    count = split(body_of(declaration), members, ";")
    for (i = 1; i < count; i++) {
        name = member_name(members[i])
        if (name == "reserved")
            continue
        assert("offsetof(" now ", " name ") == offsetof(" old ", " name ")", "the offset of " tag "." name)
        assert("__builtin_types_compatible_p(__typeof__(&((" now " *)0)->" name "), __typeof__(&((" old " *)0)->" name "))",
               "the type of " tag "." name)
    }
}

# Functions and typedefs are declared again, which C allows only with the same type.
function check(declaration) {
    if (declaration ~ /^ *(typedef +)?enum[^;(]*[{]/)
        check_enum(declaration)
    else if (declaration ~ /[{]/)
        check_struct(declaration)
    else
        print declaration
}

/^# [0-9]+ "/ { ours = $3 ~ /baseline\/wpcron/; next }
!ours { next }
$1 == "#define" && $3 ~ /^[0-9]+$/ && $2 !~ /VERSION/ { assert($2 " == " $3, $2) }
/^#/ { next }

{
    pending = pending " " $0
    depth += gsub(/[{]/, "{") - gsub(/[}]/, "}")
    if (depth == 0 && pending ~ /; *$/) {
        check(pending)
        pending = ""
    }
}
