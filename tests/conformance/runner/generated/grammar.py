"""The templates of generated expressions, by the kind of their value.

In a template, `<kind>` is a placeholder for an expression of that kind, and `@` for a fresh loop variable.
"""

from __future__ import annotations

# Declares the resource that the leaves reference. Its attributes are unknown during a plan.
FIXTURE = 'resource "terraform_data" "u" {\n  input = "a"\n}\n'


def parse_templates(text: str) -> list[str]:
    return [template.strip() for line in text.strip().split("\n") for template in line.split(" ; ")]


LEAVES = {
    "string": parse_templates(r"""
        "" ; "a" ; "b" ; "k" ; "Ab cD" ; "a,b,,c" ; " x\ty\n" ; "1" ; "-2.5" ; "007" ; "true"
        "é日本👍🏽" ; "a/b.c" ; "<&>\"\\"
    """),
    "number": parse_templates(
        "0 ; 1 ; 2 ; 3 ; (-1) ; 10 ; 255 ; 0.5 ; 0.1 ; (-2.75) ; 1e3 ; 1e-7 ; 9007199254740993 ; 1e30"
    ),
    "index": parse_templates("0 ; 0 ; 1 ; 1 ; 2 ; 3 ; (-1)"),
    "bool": parse_templates("true ; false"),
    "key": parse_templates('"a" ; "b" ; "k"'),
    "strings": parse_templates('["a"] ; ["b", "a", "b"] ; tolist(["k", ""]) ; toset(["b", "a"]) ; []'),
    "numbers": parse_templates("[1] ; [3, 1, 2] ; tolist([0.5, 2]) ; toset([10, 9]) ; range(3)"),
    "list": parse_templates('[] ; [1, "a"] ; ["a", "b"] ; tolist([1, 2]) ; toset(["a"]) ; [[1], [2, 3]] ; [{ a = 1 }]'),
    "map": parse_templates(
        '{} ; { a = 1 } ; { a = "x", b = true } ; tomap({ a = "x", k = "y" }) ; { a = [1], b = { k = 2 } }'
    ),
    "pattern": parse_templates(r'"[a-c]" ; "(a)|(b)" ; "(?P<k>\\w)" ; "^" ; "\\s+" ; "."'),
    "verb": parse_templates('"%v" ; "%s" ; "%q" ; "%#v" ; "%5s|" ; "%-4v|" ; "%d" ; "%t"'),
    "numeric_verb": parse_templates('"%d" ; "%.2f" ; "%05d" ; "%e" ; "%g" ; "%x" ; "%+v" ; "%8.3f" ; "%s"'),
    "network": parse_templates('"10.0.0.0/8" ; "192.168.1.77/24" ; "fd00:1::/56"'),
    "time": parse_templates('"2024-02-29T23:59:59Z" ; "1999-12-31T01:02:03+05:30"'),
}

# Nulls and unknown values, with a type and without.
NULL_OR_UNKNOWN = {
    "string": parse_templates('tostring(null) ; terraform_data.u.id ; "p-${terraform_data.u.id}"'),
    "number": parse_templates("tonumber(null) ; length(terraform_data.u.id)"),
    "bool": parse_templates('tobool(null) ; (terraform_data.u.id == "a")'),
    "strings": parse_templates('split(",", terraform_data.u.id) ; (true ? null : tolist(["a"]))'),
    "list": parse_templates('split(",", terraform_data.u.id) ; toset(["a", terraform_data.u.id])'),
    "map": parse_templates('{ (terraform_data.u.id) = 1 } ; (true ? null : tomap({ a = "x" }))'),
}
UNTYPED_NULL_OR_UNKNOWN = ["null", "jsondecode(terraform_data.u.id)"]

# `<same>` is the kind that is being generated.
GENERIC_BRANCHES = parse_templates("""
    (<bool> ? <same> : <same>) ; sensitive(<same>) ; try(<same>, <same>) ; coalesce(<same>, <same>)
    [<same>, <same>][<index>] ; element([<same>, <same>], <index>) ; one([<same>]) ; nonsensitive(<same>)
    lookup({ a = <same> }, <key>, <same>) ; { a = <same>, b = <any> }.a ; jsondecode(jsonencode(<same>))
""")

BRANCHES = {
    "string": parse_templates(r"""
        "${<string>}-${<any>}" ; "${<any>}" ; "%{ if <bool> }y%{ else }${<string>}%{ endif }"
        "%{ for @ in <strings> ~} ${@},%{ endfor }" ; upper(<string>) ; lower(<string>) ; title(<string>)
        trimspace(<string>) ; chomp(<string>) ; strrev(<string>) ; trim(<string>, <string>)
        trimprefix(<string>, <string>) ; trimsuffix(<string>, <string>) ; substr(<string>, <index>, <index>)
        replace(<string>, <string>, <string>) ; replace(<string>, "/${<pattern>}/", "[$1]") ; join(<string>, <strings>)
        format(<verb>, <any>) ; format(<numeric_verb>, <number>) ; tostring(<number>) ; tostring(<any>)
        jsonencode(<any>) ; yamlencode(<any>) ; base64encode(<string>) ; base64decode(base64encode(<string>))
        urlencode(<string>) ; md5(<string>) ; sha256(<string>) ; basename(<string>) ; dirname(<string>)
        indent(2, <string>) ; cidrsubnet(<network>, <index>, <index>) ; cidrhost(<network>, <index>)
        timeadd(<time>, "${<index>}h30m") ; formatdate("DD MMM YYYY hh:mm ZZZ", <time>) ; uuidv5("dns", <string>)
    """),
    "number": parse_templates("""
        (<number> + <number>) ; (<number> - <number>) ; (<number> * <number>) ; (<number> / 3) ; (<number> / 0.7)
        (<number> % 7) ; (-<number>) ; abs(<number>) ; ceil(<number>) ; floor(<number>) ; signum(<index>)
        min(<number>, <number>) ; max(<numbers>...) ; sum(<numbers>) ; pow(abs(<number>), <index>)
        pow(abs(<number>), <index> / 7) ; log(abs(<number>) + 1, 3) ; length(<string>) ; length(<list>)
        length(<map>) ; tonumber(<string>) ; parseint(<string>, 16) ; index(<list>, <any>) ; timecmp(<time>, <time>)
    """),
    "bool": parse_templates("""
        (<any> == <any>) ; (<list> != <list>) ; (<string> == <string>) ; (<map> == <map>) ; (<any> == null)
        (<number> < <number>) ; (<number> >= <number>) ; (<bool> && <bool>) ; (<bool> || <bool>) ; (!<bool>)
        can(<any>) ; contains(<list>, <any>) ; alltrue([<bool>, <bool>]) ; anytrue([<bool>, <bool>]) ; tobool(<string>)
        startswith(<string>, <string>) ; endswith(<string>, <string>) ; strcontains(<string>, <string>)
        issensitive(<any>)
    """),
    "strings": parse_templates("""
        [<string>, <string>] ; tolist([<string>, <number>]) ; toset(<strings>) ; split(<string>, <string>)
        sort(<strings>) ; compact(<strings>) ; keys(<map>) ; distinct(<strings>) ; concat(<strings>, <strings>)
        formatlist("%v-%v", <list>, <string>) ; [for @ in <strings> : upper(@) if <bool>]
        cidrsubnets(<network>, 2, <index>) ; setsubtract(<strings>, <strings>)
    """),
    "numbers": parse_templates("""
        [<number>, <number>] ; toset(<numbers>) ; range(<index>, <index>) ; [for @ in <numbers> : @ * <number>]
    """),
    "list": parse_templates("""
        [<any>, <any>] ; [<any>] ; <strings> ; <numbers> ; tolist(<list>) ; toset(<list>) ; tolist([<map>, <map>])
        tolist([<list>, <list>]) ; toset([<any>, <any>]) ; concat(<list>, <list>) ; flatten([<list>, <any>])
        reverse(<list>) ; distinct(<list>) ; slice(<list>, <index>, <index>) ; chunklist(<list>, <index>)
        values(<map>) ; coalescelist(<list>, <list>) ; setunion(<list>, <list>) ; setintersection(<list>, <list>)
        setproduct(<list>, <list>) ; matchkeys(<strings>, <strings>, <strings>) ; regexall(<pattern>, <string>)
        (<any>)[*] ; [<map>, <map>][*].a ; [for @ in <list> : [@]] ; [for @, v in <map> : [@, v]]
        [for @ in <list> : @ if @ != <any>] ; [for @, v in <list> : @]
    """),
    "map": parse_templates("""
        { a = <any>, b = <any> } ; { (<string>) = <any> } ; { k = <any> } ; tomap(<map>) ; merge(<map>, <map>)
        tomap({ a = <any>, b = <any> }) ; merge([<map>, <map>]...) ; zipmap([<string>, <key>], [<any>, <any>])
        zipmap(<strings>, <list>) ; transpose({ a = <strings>, b = <strings> }) ; { for @ in <strings> : @ => <any> }
        { for @ in <strings> : <key> => @... } ; { for @, v in <map> : @ => v if <bool> }
    """),
    "any": parse_templates("""
        (<map>)[<key>] ; (<list>)[<index>] ; (<map>).a ; lookup(<map>, <key>, <any>) ; element(<list>, <index>)
        one(<list>) ; regex(<pattern>, <string>) ; yamldecode(yamlencode(<any>)) ; jsondecode(<string>)
        yamldecode(<string>) ; (<bool> ? <any> : <any>)
    """),
}
