"""What is said about the composed scenes. A fact lists the ways to say it, the usual one first."""

from viscoref.demo.conversation import Entity

ENTITIES = {
    "cat": Entity("cat", "animal", ("cat", "kitty"), "it", determiner="a (tabby|striped|)"),
    "woman": Entity("woman", "person", ("woman", "lady", "astronaut"), "she", determiner="a (smiling|)"),
    "man": Entity("man", "person", ("man", "guy", "photographer"), "he", determiner="a (young|)"),
    "cup": Entity("cup", "object", ("cup", "coffee cup"), "it", determiner="a (small|shiny|)"),
    "horse": Entity("horse", "animal", ("horse", "pony"), "it", determiner="a (tall|slender|)"),
    "coins": Entity("coins", "object", ("coins",), "they", plural=True, determiner="(some|several|9) (old|)"),
}

NAMES = {
    "cat": "milo oscar luna felix pepper ginger cleo tiger willow olive mango biscuit pumpkin smokey",
    "woman": "anna maria julia emma grace helen laura nina rosa sarah clara irene alice diana",
    "man": "david peter omar james victor carlos henry ivan marco simon leo samuel paul adam",
    "horse": "thunder spirit duke blaze comet maple scout ranger bella rusty dakota apollo jasper penny",
}
CITIES = """paris lisbon rome cairo oslo dublin madrid vienna tokyo lima boston denver sydney delhi athens
prague berlin nairobi toronto seoul havana chicago glasgow naples munich manila dallas geneva warsaw seattle
quito hanoi porto milan bergen krakow ottawa accra tunis perth osaka bogota zurich austin leeds mumbai"""
OCCASIONS = """wedding magazine calendar contest museum blog newspaper postcard brochure class festival
poster website yearbook gallery party fundraiser book scrapbook reunion lecture documentary collage parade"""
RELATIVES = "aunt uncle sister brother cousin neighbor teacher friend grandmother nephew niece father mother"

CAPTIONS = (
    "{subject} (photographed|pictured|seen) in [{city}] for [a {occasion}]",
    "[picture: a (photo|picture|snapshot)] of {subject} taken in [{city}] by [my {relative}]",
    "{subject} in [{city}], photographed by [my {relative}] for [a {occasion}]",
    "[my {relative}] photographed {subject} for [a {occasion}]",
)

# Asked if the caption has the slot.
FROM_CAPTION = {
    "name": "(what {is} {who} called|what [name] {does} {who} go by) ? [{name}]",
    "city": "(where {is} {who}|(what|which) [city] {is} {who} in) ? in [{city}]",
    "occasion": "(why {is} {who} being photographed|what {is} {who} pictured for) ? for [a {occasion}]",
    "relative": "who (photographed|took [picture: this shot] of) {whom} ? [my {relative}]",
}

# Only the picture answers these. Each is (question, {fact: answers}).
VISIBLE = {
    "background": (
        "(what is in [the background]|what is behind {whom}|what does [the background] show)",
        {
            "grass": ("[background: grass]", "just [background: grass]"),
            "gravel": ("[background: gravel]", "just [background: gravel]"),
            "bricks": ("[background: bricks]", "just [background: bricks]"),
        },
    ),
    "time": (
        "(is it/- day or night|what [time of day] is (it/-|this)|is this day or night|day or night)",
        {"day": ("daytime", "it/- is daytime"), "night": ("night", "it/- is night")},
    ),
    "color": (
        "(is {picture} in [color]|is this in [color]|is {picture} color or black and white)",
        {"color": ("full color", "in full color"), "grey": ("black and white", "just black and white")},
    ),
    "other": (
        "(what else is there|what else (can|do) you see|what is (next to|beside) {whom})",
        {
            "cat": ("[cat: a cat]", "there is [cat: a cat]"),
            "woman": ("[woman: a woman]", "there is [woman: a woman]"),
            "man": ("[man: a man]", "there is [man: a man]"),
            "cup": ("[cup: a cup]", "there is [cup: a cup]"),
            "horse": ("[horse: a horse]", "there is [horse: a horse]"),
            "coins": ("[coins: some coins]", "there are [coins: some coins]"),
            "nothing": ("nothing else", "nothing"),
        },
    ),
    "side": (
        "((which|what) [side] {is} {who} on|{is} {who} on [the left] or [the right])",
        {"left": ("on [the left]", "[the left side]"), "right": ("on [the right]", "[the right side]")},
    ),
}

# These follow the round that told the fact, and the history answers them.
FOLLOW_UPS = {
    "day": "(is it/- sunny|is it/- bright out) ? yes very bright",
    "night": "(is it/- sunny|is it/- bright out) ? no too dark",
    "grass": "(is it/background tall|has it/background been cut) ? short and dense",
    "gravel": "(is it/background coarse|what is it/background like) ? [small stones]",
    "bricks": "(are they/background tidy|how are they/background laid) ? in [neat rows]",
    "grey": "(is {picture} old|does {picture} look old) ? maybe a little",
    "color": "(is {picture} old|does {picture} look old) ? no quite recent",
}

# True of every picture of the subject, so it is enough to know which subject is meant.
ABOUT = {
    "cat": (
        "what {is} {who} doing ? staring ahead",
        "{does} {who} have [stripes] ? yes [tabby stripes]",
        "are [{their} eyes] open ? wide open",
        "how much of {whom} can you see ? only [{their} face]",
        "{does} {who} have [whiskers] ? [long whiskers]",
        "{is} {who} wearing [a collar] ? [no collar]",
        "what is [{their} fur] like ? soft and short",
        "how old {is} {who} ? fully grown",
    ),
    "woman": (
        "what {is} {who} wearing ? [a space suit]",
        "what {is} {who} doing ? posing and smiling",
        "is [{their} hair] long ? short and wavy",
        "how old {is} {who} ? about 40",
        "what is [{their} job] ? {they} flies [spacecraft]",
        "{does} {who} look happy ? yes very happy",
        "where {is} {who} looking ? straight at us",
        "{does} {who} have [a helmet] on ? [no helmet]",
    ),
    "man": (
        "what {is} {who} wearing ? [a long coat]",
        "what {is} {who} doing ? filming something",
        "is [{their} hair] long ? short and dark",
        "how old {is} {who} ? in [{their} twenties]",
        "what {is} {who} holding ? [a camera]",
        "{does} {who} look happy ? {they} looks focused",
        "where {is} {who} looking ? through [the viewfinder]",
        "{does} {who} have [gloves] on ? yes [dark gloves]",
    ),
    "cup": (
        "what is in {whom} ? [espresso]",
        "{is} {who} full ? half full",
        "what {is} {who} made of ? [porcelain]",
        "{does} {who} have [a handle] ? [a small handle]",
        "what is under {whom} ? [a saucer]",
        "is there [a spoon] with {whom} ? yes [a teaspoon]",
        "what is [{their} shape] ? round and deep",
        "how old {is} {who} ? {they} looks new",
    ),
    "horse": (
        "what {is} {who} doing ? standing still",
        "is anyone riding {whom} ? [no rider]",
        "is [{their} tail] long ? long and thick",
        "{does} {who} have [a saddle] ? [no saddle]",
        "how much of {whom} can you see ? [{their} whole body]",
        "are [{their} ears] up ? pricked up",
        "{is} {who} facing you ? no sideways",
        "how old {is} {who} ? fully grown",
    ),
    "coins": (
        "how many of {whom} are there ? [9]",
        "how old {is} {who} ? {they} are ancient",
        "what {is} {who} made of ? [metal]",
        "what is on {whom} ? [heads] and [figures]",
        "how {is} {who} arranged ? in [3 rows]",
        "what is [{their} shape] ? roughly round",
        "{is} {who} all alike ? each is different",
        "{does} {who} look valuable ? probably valuable",
    ),
}
