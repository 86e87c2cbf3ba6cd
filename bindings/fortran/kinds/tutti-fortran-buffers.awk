# Finds buffers whose kind contradicts their datatype once reals are promoted. Programs differ in
# what they then mean by MPI_REAL and MPI_DOUBLE_PRECISION, and the library cannot tell.
# Reads mpif.h, and then gfortran's -fdump-fortran-original.

# The values of the datatypes.
NR == FNR {
    if ($2 == "parameter") handle[$4] = $6 + 0
    next
}

FNR == 1 {
    small = "4-byte reals, but with " flag " its datatype has 8. Use MPI_REAL4 or MPI_COMPLEX8."
    large = "16-byte reals, as " flag " promotes DOUBLE PRECISION too, but its datatype has 8. " \
            "Add -fdefault-double-8, or use MPI_REAL16 or MPI_COMPLEX32."
    split("REAL8 COMPLEX16 2DOUBLE_PRECISION", names) # what MPI_REAL and its like have become
    for (i in names) fault[4, handle["MPI_" names[i]]] = small
    split("DOUBLE_PRECISION DOUBLE_COMPLEX 2DOUBLE_PRECISION", names)
    for (i in names) fault[16, handle["MPI_" names[i]]] = large
}

# The kind of a real or complex, the name of a derived type, or nothing.
function type_in(text, words) {
    if (!match(text, /\((REAL|COMPLEX|DERIVED) [^ )]+/)) return ""
    split(substr(text, RSTART, RLENGTH), words)
    return words[2]
}

$1 == "procedure" && $2 == "name" { scope = $4 }
$1 == "BLOCK" { scope = "block" }
$1 == "symtree:" { split($0, quoted, "'"); symbol = quoted[4] }
$1 == "type" && $2 == "spec" { type[scope ":" symbol] = latest[symbol] = type_in($0) }
/^ *\([a-z][a-z0-9_]* \(/ { component[symbol, substr($1, 2)] = type_in($0) }

# Puts each argument into `list`, without its subscripts.
function split_arguments(text, list, count, depth, i, letter) {
    for (i = 1; i <= length(text); i++) {
        letter = substr(text, i, 1)
        if (letter == "(" && ++depth == 2) list[++count] = ""
        else if (letter == ")") depth--
        else if (letter != "(" && (depth == 2 || depth == 3 && list[count] ~ /^mpi_datatype/))
            list[count] = list[count] letter
    }
    return count
}

# Of scope:variable % component % ...
function kind_of(argument, parts, count, i, found) {
    count = split(argument, parts, / % /)
    if (parts[1] !~ /^[^ ]+:[a-z0-9_]+$/) return ""
    if (parts[1] in type) found = type[parts[1]]
    else found = latest[substr(parts[1], index(parts[1], ":") + 1)]
    for (i = 2; i <= count; i++) found = component[found, parts[i]]
    return found
}

# A datatype comes two or three places after its buffer.
/^[ 0-9]*CALL p?mpi_/ {
    count = split_arguments($0, arguments)
    match($0, /p?mpi_[a-z_]*[a-z]/)
    call = toupper(substr($0, RSTART, RLENGTH))
    sub(/(_C)?_F(TS)?$/, "", call)
    for (i = 1; i <= count; i++) {
        for (j = i + 2; j <= i + 3 && j <= count; j++) {
            value = arguments[j]
            sub(/^mpi_datatype/, "", value)
            pair = kind_of(arguments[i]) SUBSEP value
            if (!(pair in fault)) continue
            print "mpifort: the buffer " arguments[i] " of " call " has " fault[pair]
            status = 1
        }
    }
}

END { exit status }
