"""Names that libraries use, in any language. They are folded: `toString` is `tostring`."""

from covey_agents.index.languages.language import words


def folded(name: str) -> str:
    """A leading underscore stays, since it marks a name as private."""
    return name[:1].lower() + name[1:].replace("_", "").lower()


_BUILT_IN = (str, bytes, list, dict, set, int, float, BaseException)

# Members of the objects that standard and popular libraries hand out.
COMMON = frozenset(folded(name) for each in _BUILT_IN for name in dir(each)) | words(
    """
    abort abs absolute accept acquire add addall addclass addeventlistener addlistener after all
    allmatch and andthen any anymatch append appendchild apply args asbytes asmut asptr asref
    asslice asstr astype at attr await back before begin bind body borrow borrowmut build bytes
    call cancel capacity catch cause ceil chain charat charcodeat chars children clear click
    clone cloned close closed cmp code collect commit compare compareto compile complete concat
    configure connect contains containskey content context copy count create critical cstr
    cursor data date debug decode dedup default delete deref destroy digest disconnect dispatch
    dispose do done drain drop dump dumps each elapsed emit empty encode end endswith entries
    entry entryset enumerate eq equal equals erase err error errorf eval every exception exec
    execute executemany exists exit expect extend fatal fatalf fetch fetchall fetchone fileno
    fill filter filtermap finalize finally find findall findindex finditer finish first fit
    flags flat flatmap flatten floor flush fmt focus fold foreach format forward from front
    fullmatch get getattribute getbytes getclass getitem getkey getmessage getmut getname
    getordefault getstring gettext gettime gettype getvalue glob group groupby groupdict groups
    handle has hash hashcode hasnext hasownproperty head header headers height hexdigest hide
    host id includes index indexof info init insert into intoiter invoke is isalive isdir
    isempty iserr isfile isnone isok ispresent isset issome isvalid iszero item items iter
    iterator itermut join json key keys keyset kill kind last lastindexof len length limit lines
    list listen load loads lock log lookup map maperr mark match matches max mean merge message
    method min mkdir mode move name new next notify now off offer offset ok on once open or
    ordinal orelse parent parse patch path peek pipe plot poll pop popleft pos position post
    predict prepare prev print printf println process push pushback pushstr put putall query
    quit raiseforstatus range read readall readbytes readline readlines readtext receive recv
    reduce refresh register reject release reload remove removeall removechild
    removeeventlistener rename render repeat replace replaceall request reserve reset reshape
    resize resolve result resume retain rev reverse rollback round run save scan search second
    seek select send serialize set setattribute setitem setlevel setname settimeout setup
    setvalue shape shift show shutdown size skip sleep slice some sort sorted span splice split
    start startswith stat state status stop store str stream string sub submit subscribe substr
    substring subtract sum swap sync take teardown tell terminate test text then time timestamp
    toarray tobytes tocsv todict tofixed tojson tolist tolowercase toowned top tostring
    totalseconds touppercase tovec transform trim truncate type unlink unlock unref unshift
    unsubscribe unwrap unwrapor update url use validate value valueof values wait walk warn
    warning where width write writeall writebyte writebytes writeline writelines writerow
    writestring writetext zip
    """
)

# Members that every object has, whatever its class.
UNIVERSAL = words(
    "class constructor dup freeze frozen? inspect instance_of? is_a? kind_of? nil? respond_to? "
    "send tap to_s toString"
)

# Types and functions that give back what they were given, or say nothing about it.
NEUTRAL = words(
    """
    any anystr append array arrays asyncmock box cast chain choice collections collectors copy
    counter createautospec deepcopy defaultdict deque dict enumerate filter from getattr iter
    list listof magicmock make map max min mock new next object objects ok optional ordereddict
    partial patch promise queue reversed self set some sorted super tuple type typevar unknown
    vec weakmap zip
    """
)

# What a language or its standard library calls by name, with nothing to mark it. `.a` is a method.
HOOKS = {
    "c": words("main .begin .end .what"),
    "csharp": words(".Main .GetEnumerator .GetAwaiter .Deconstruct"),
    "go": words(
        "main init TestMain .String .Error .Unwrap .Read .Write .Close .Len .Less .Swap "
        ".ServeHTTP .MarshalJSON .UnmarshalJSON .MarshalText .UnmarshalText"
    ),
    "java": words(
        ".main .toString .equals .hashCode .finalize .readObject .writeObject .readResolve"
    ),
    "javascript": words(".toString .toJSON .valueOf .then"),
    "ruby": words(
        ".to_s .to_str .to_a .to_ary .to_hash .to_proc .inspect .each .hash .eql? .coerce "
        ".method_missing .respond_to_missing? .const_missing .included .extended .inherited "
        ".initialize_copy"
    ),
    "rust": words("main"),
}
