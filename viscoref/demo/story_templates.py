"""What is said in the stories, one "question ? answer" a line, in the markup of `markup`.

`Entity.slots` gives the slots of the thing being discussed. A line that starts with "one:" or "many:" fits
only that number.
"""

from viscoref.demo.markup import lines

_COLOR = "(white|black|brown|gray|red|blue|green|yellow|silver|tan|orange|pink|dark blue|beige|purple)"
WORDS = {
    "color": f"({_COLOR}|{_COLOR}|{_COLOR} and {_COLOR}|mostly {_COLOR}|kind of {_COLOR})",
    "number": "(2|2|3|4|5|6|about 10|at least 8)",
    "yes": "(yes|yes|yes|yes|yeah|yep|i think so|probably|i believe so|sure)",
    "no": "(no|no|no|no|nope|not really|i don't think so|not that i can see|no, not at all)",
    "unsure": "(i can't tell|can't tell|not sure|hard to say|i don't know|i'm not sure)",
    "see": "(can you see|can you see|do you see|are you able to see)",
    "photo": "[picture: (the|the|this) (picture|photo|image|pic)]",
    "spot": "[the (background|distance|corner|foreground|middle|back)]",
}
WORDS["reply"] = "({yes}|{yes}|{no}|{no}|{unsure})".format_map(WORDS)

# {a} is the subject, {other_a} a second thing, {third_a} a third and {place_a} the place.
CAPTIONS = {
    "people": lines("""
        {a} {activity} {other_a} {at} {place_a}
        {a} {is} {activity} {other_a} {at} {place_the}
        {a} {activity} {other_a}
        {a} {at} {place_a} {activity} {other_a}
        {a} (in|wearing) {clothes_a} {activity} {other_a}
        {a} (in|with) {clothes_a} {is} {activity} {other_a} {at} {place_a}
        there {is} {a} {activity} {other_a} (near|by|in front of) {third_a}
        {a} (standing|posing|waiting|sitting) (next to|near|with) {third_a}
        {a} and {partner_a} {activity} {other_a}
        {a} {activity} {other_a} while {partner_a} looks on
    """),
    "thing": lines("""
        {a} {rests} {at} {place_a}
        {a} {is} {rests} (next to|near|beside|in front of|behind) {other_a}
        {a} {rests} (by|near|next to) {other_a} {at} {place_a}
        {a} and {other_a} {at} {place_a}
        {a} {at} {place_the} with {other_a} in {spot}
        [picture: a (close up|photo|view|black and white photo)] of {a} {at} {place_a}
        there {is} {a} {at} {place_the}
        {a}, {other_a} and {third_a} {at} {place_a}
        {a} with {other_a} (nearby|behind {them}|next to {them})
    """),
    "place": lines("""
        {a} (with|that has|featuring) {other_a} and {third_a}
        {a} (with|containing) {other_a} in {spot}
        [picture: a (view|picture)] of {a} with {other_a}
    """),
}
RESTS = {
    "animal": "(standing|walking|lying|resting|eating|sitting|playing)",
    "vehicle": "(parked|stopped|moving|waiting|sitting)",
    "other": "(sitting|shown|standing|seen)",
}

ANY_THING = lines("""
    what color {is} {who} ? ({color}|{color}|{they_are} {color})
    what (color|colors) {is} {who} ? ({color}|{they_look} {color}|{color} with [some spots] on {them})
    {is} {who} (big|large|small|big or small) ? ({reply}|{they_are} (pretty big|small|average)|medium)
    how (big|large|tall) {is} {who} ? ({unsure}|{they_look} (huge|tiny|normal)|[average size])
    where {is} {who} ? (in {spot}|{they_are} (in {spot}|on [the (left|right)]))
    {see} (all|the top|much) of {whom} ? ({yes}|no, [only part] of {them}|{they_are} cut off|most of {them})
    is (anything|anyone) (near|behind|next to|around) {whom} ? ({no}|[a wall] is behind {them}|just [shadows])
    {is} {who} (close|far away|in focus) ? ({reply}|{they_are} (very close|blurry|far off))
    many: how many of {whom} (are there|can you see|do you count) ? ({number}|i see {number} of {them})
    many: {is} {who} (all|both|) the same (color|size|kind) ? ({reply}|no, {they_are} all different)
""")
_MADE = lines("""
    {does} {who} look (new|old|expensive|clean|modern) ? ({reply}|{they_look} (new|old|worn)|yes {they_do})
    {is} {who} (new|old|clean|dirty|in [good shape]) ? ({reply}|yes {they_be}|no, {they_are} a bit worn)
    what {is} {who} made (of|out of|from) ? ([(wood|metal|plastic)]|{they_look} to be [(wood|steel)])
    {does} {who} have [{own}: a (pattern|design|stripe)] on {them} ? ({no}|yes, it/{own} is {color}|yes)
    is there [any (writing|text|damage)] on {whom} ? ({no}|{yes}|no, {they_are} plain)
    what is [{their} (shape|size|condition)] ? ({unsure}|pretty (normal|ordinary))
    can you describe {whom} ? {they_are} {color} and (plain|shiny|square|rather old)
""")
_PEOPLE = lines("""
    (about|roughly||) how old {is} {who} ? (maybe (20|30|45|12)|{they_look} young|in [{their} (20s|30s|50s)])
    how old {does} {who} (look|seem) ? ({unsure}, [{their} back] is turned|around (25|40|60)|{they_are} young)
    {is} {who} (smiling|happy|talking|posing|laughing) ? ({reply}|yes {they_be}|no, {they_look} serious)
    {does} {who} (look|seem) (happy|tired|focused|experienced) ? ({reply}|yes {they_do}|{they_look} relaxed)
    what {is} {who} (doing|up to) ? ({they_are}|) (just standing|smiling|looking down|waiting|concentrating)
    what color is [{own}: {their} (outfit|clothing)] ? ({color}|it/{own} is (dark|light)|{unsure})
    what color is [{key}hair: {their} hair] ? (brown|blond|black|it/{key}hair (is|looks) (dark|gray|red))
    what color are [{own}: {their} (clothes|sleeves|socks)] ? ({color}|they/{own} are {color})
    is [{key}hair: {their} hair] (long|short|curly|tied back) ? ({reply}|it/{key}hair's (short|covered|long))
    {see} [{own}: {their} face] ? ({yes}|no, {they_are} facing away|[part] of it/{own}|no, it/{own} is hidden)
    {see} [{own}: {their} (hands|feet|eyes|legs)] ? ({reply}|[1] of them/{own}|no, only [{their} head])
    {is} {who} looking at [the camera] ? ({reply}|no, {they_are} looking (away|down|to [the side]))
    {is} {who} (standing|sitting|sitting or standing) ? ({they_are}|) (standing|sitting|bent over)
    {is} {who} (tall|thin|young|dressed warmly|wet) ? ({reply}|{they_look} that way)
    is (anyone|anybody|someone) (with|watching|helping) {whom} ? ({no}|no, {they_are} alone|{unsure})
    what is (behind|in front of|around) {whom} ? ([a wall]|[some trees]|[a crowd]|[nothing], just {them})
    {does} {who} have [anything] in [{their} (hands|lap|pockets)] ? ({no}|{they_have} [a (drink|paper)])
    do you think {who} {is} (having [fun]|cold|any good) ? ({reply}|it/- looks like {they_be})
    does it/- (look|seem) like {who} {is} (enjoying this|working|in [a hurry]) ? ({reply}|yes it/- does)
    can you tell where {who} {is} (going|looking) ? ({no}|no, i only see {them} from behind)
    one: {is} {who} (alone|[a professional]|[an adult]|[an amateur]) ? ({reply}|yes {they_be})
    many: {is} {who} (all|) ([adults]|[friends]|[a family]|related|together) ? ({reply}|{they_look} to be)
    many: {is} {who} (facing|talking to|close to) each other ? ({reply}|[some] of {them} are)
    many: how many of {whom} (are there|can you count) ? ({number}|there are {number} of {them})
    many: what are [{their} ages] ? (mixed|{they_are} all (young|grown up)|{unsure})
""")
_PLACE = lines("""
    {is} {who} (crowded|busy|empty|clean|large|well lit) ? ({reply}|yes {they_be}|no, {they_are} not)
    {does} {who} look (nice|new|well kept|public) ? ({reply}|{they_look} (nice|run down|ordinary))
    how (big|wide) {is} {who} ? ({they_are} (pretty big|small)|i can't see all of {them})
    is (anyone|anything) else in {whom} ? ({no}|no, {they_are} empty)
""")
ABOUT = {
    "man": _PEOPLE,
    "woman": _PEOPLE,
    "person": (
        *_PEOPLE,
        "{is} {who} (male or female|young or old) ? ({unsure}|i can't see {them} well enough)",
    ),
    "animal": lines("""
        what {is} {who} doing ? ({they_are}|) (eating|resting|just standing|looking around|walking)
        {is} {who} (eating|asleep|moving|lying down|drinking) ? ({reply}|yes {they_be}|no, {they_are} still)
        {does} {who} (look|seem) (healthy|friendly|well fed|calm) ? ({yes}|yes {they_do}|{they_look} thin)
        what (breed|kind|species) {is} {who} ? ({unsure}|i don't know, {they_are} {color})
        are [{own}: {their} eyes] (open|closed) ? ({reply}|yes they/{own} are|i can't see them/{own})
        {see} [{own}: {their} (tail|face|mouth)] ? ({reply}|no, it/{own} is hidden|just [{their} head])
        is [{own}: {their} (fur|coat|neck)] (long|short|dirty) ? ({reply}|it/{own} looks (short|normal))
        {is} {who} (in [a zoo]|in [the wild]|fenced in|tied up) ? ({reply}|it/- looks like {they_be})
        {is} {who} (looking at|facing) [the camera] ? ({reply}|no, {they_have} [{their} head] down)
        is anyone (feeding|petting|touching) {whom} ? ({no}|no, {they_are} alone)
        one: {is} {who} ([a baby]|[an adult]|full grown) ? ({reply}|{they_look} (young|grown))
        many: {is} {who} (all|both|) ([adults]|close together|[babies]) ? ({reply}|[1] of {them} is smaller)
    """),
    "vehicle": _MADE
    + lines("""
        {is} {who} (moving|parked|in [motion]|stopped) ? ({reply}|{they_look} to be (moving|stopped))
        is (anyone|somebody) (in|on|driving|getting off) {whom} ? ({reply}|i can't see inside {them})
        what (kind|make|model) {is} {who} ? ({unsure}|{they_are} (an older one|foreign|commercial))
        are [{own}: {their} (lights|wheels)] (visible|showing) ? ({reply}|i see [2] of them/{own})
        (where|which way) {is} {who} (going|headed) ? ({unsure}|{they_are} coming toward [the camera])
        {does} {who} have [{own}: a (number|name)] on {them} ? ({no}|yes but i can't read it/{own})
    """),
    "food": lines("""
        {does} {who} look (tasty|fresh|good|ripe|homemade) ? ({reply}|yes, {they_look} delicious)
        {is} {who} (cooked|sliced|whole|hot|cut up) ? ({reply}|yes {they_be}|no, {they_are} not)
        what is (on|in|served with) {whom} ? ({they_have}|) [(sauce|herbs|onions|sugar|chocolate|lettuce)]
        (is anyone eating|has anyone touched|would you eat) {whom} ? ({no}|{yes}|[half] of {them} is gone)
        what (kind|flavor) {is} {who} ? ({unsure}|{they_look} plain)
    """),
    "device": _MADE
    + lines("""
        {is} {who} (on|turned on|plugged in|on or off) ? ({unsure}|{they_are} (on|off))
        what brand {is} {who} ? ({unsure}|{they_have} [no name] on {them})
        is (anyone|someone) using {whom} ? ({reply}|no, {they_are} just sitting there)
    """),
    "furniture": _MADE
    + lines("""
        {does} {who} look (comfortable|sturdy|tidy) ? ({reply}|yes {they_do})
        is (anyone|anything) (on|under) {whom} ? ({no}|no, {they_are} bare|[a few papers] are on {them})
    """),
    "container": _MADE
    + lines("""
        what is (in|inside) {whom} ? ({unsure}|{they_look} empty|i can't see into {them})
        {is} {who} (full|empty|open|see through) ? ({reply}|{they_are} half full)
    """),
    "sign": _MADE
    + lines("""
        what {does} {who} say ? (i can't read {them}|{they_are} too (small|blurry)|just [a name])
        {is} {who} (in [english]|readable|faded) ? ({reply}|yes {they_be})
    """),
    "object": (
        *_MADE,
        "is (anyone|someone) (using|holding|touching) {whom} ? ({reply}|nobody is near {them})",
    ),
    "clothes": lines("""
        what color {is} {who} ? ({color}|{they_are} {color})
        {is} {who} (plain|striped|dark|fancy|tight) ? ({reply}|{they_are} {color})
        {does} {who} have [(a print|any words|a number)] on {them} ? ({reply}|no, {they_are} plain)
    """),
    "plant": lines("""
        {is} {who} (green|tall|healthy|real|dry) ? ({reply}|yes {they_be}|{they_look} (dry|lush))
        {does} {who} have [{own}: (leaves|blossoms)] (on {them}|) ? ({reply}|yes, they/{own} are {color})
        what (kind|type) {is} {who} ? ({unsure}|i can't name {them})
    """),
    "structure": _MADE,
    "nature": lines("""
        {does} {who} look (smooth|rough|clean|pretty) ? ({reply}|yes {they_do}|{they_look} (rough|smooth))
        {is} {who} (high|dark|nearby) ? ({reply}|{they_are} in {spot})
    """),
    "room": _PLACE
    + lines("""
        what color are [{own}: (the|{their}) walls] ? ({color}|they/{own} are {color})
        {does} {who} have [(windows|carpet|tile)] ? ({reply}|yes {they_do})
    """),
    "area": _PLACE,
}

# Each brings in something {new}. The first word says of what it is asked.
INTRODUCTIONS = {
    "scenery": lines("""
        {new_is} there {new_any} (nearby|around|in {photo}||) ? ({yes}|yes, in {spot}|yes there {new_is})
        {see} {new_any} ? (yes|yes i can|yes, {new_they_are} in {spot}|i can see [part] of {new_them})
        {new_any} (visible|around|) ? (yes|yes, i (can|) see {new_them}|yes, {new_a})
        what else (is there|can you see|is in {photo}) ? (|just|i see|there {new_is}) {new_a}
        what is in {spot} ? {new_a} (and [a few other things]||)
        (is there|do you notice) [anything else] ? (yes,|only|just) {new_a}
        what is (next to|behind|near|beside) {whom} ? ({new_a}|{new_a} {new_is} close to {them})
    """),
    "clothes": lines("""
        what {is} {who} wearing ? ({new_a}|{they_are} wearing {new_a}|{they_have} {new_a} on)
        {is} {who} wearing {new_any} ? (yes|yes {they_be}|yes, {new_they_are} {color})
        {does} {who} have {new_any} (on|) ? (yes|yes {they_do}|yes, {new_a})
        how {is} {who} dressed ? (casually, in|in) {new_a}
    """),
    "extra": lines("""
        {does} {who} have {new_any} (on {them}|) ? (yes|yes {they_do}|yes, {new_they_are} {color})
        is there [anything] on {whom} ? (yes,|just|i see) {new_a}
        {see} {new_any} on {whom} ? (yes|yes, {new_a})
    """),
}
DENIALS = lines("""
    {new_is} there {new_any} (around|in {photo}||) ? ({no}|{no}|no, [no {new_noun}])
    {see} {new_any} ? ({no}|no i (can't|don't))
    (what about|how about|) {new_any} ? ({no}|none)
    (are there|{see}|) [any (people|other people|animals|signs|kids)] (around|) ? ({no}|none|no, [nobody])
""")
RENAMINGS = lines("""
    many: how many [{key}: {noun}] (are there|can you see|are in {photo}) ? ({number}|i count {number})
    one: is there (only|just) [{key}: 1 {noun}] ? (yes|yes, just {them}|yes, only {the})
    is there [(anyone|anything) else] ? no, (just|only) {the}
""")

# "It" that refers to nothing.
AMBIENT = {
    "outdoors": lines("""
        is it/- (sunny|cloudy|raining|windy|bright) (out|outside||) ? ({reply}|yes it/- is|it/-'s overcast)
        is it/- [a (sunny|nice|clear|cold) day] ? ({reply}|it/- (looks|seems) like it/-|it/- appears so)
        (what is|how is) [the weather] ? (sunny|it/- (is|looks) (clear|gray|warm|cold)|{unsure})
        (what [season] is it/-|is it/- (summer|winter)) ? ({unsure}|it/- (could|might) be [(spring|fall)])
        {see} [sky: the sky] ? ({reply}|yes, it/sky is (blue|gray|clear)|[a bit] of it/sky)
        does it/- look (cold|hot|like [rain]) (out|there|) ? ({reply}|no, it/- doesn't)
    """),
    "anywhere": lines("""
        is it/- (daytime|day or night|night|dark|light out|daylight) ? ({unsure}|it/-'s (daytime|day)|daytime)
        (can you tell what [time of day] it/- is|what [time] is it/-) ? ({unsure}|it/- looks like [noon])
        is (it/-|this) (indoors|outdoors|inside or outside) ? (it/- is|it/-'s|) {inside}
        is it/- (hard|easy|possible) to (see|make out) [the details] ? ({reply}|it/- is hard to tell)
        does it/- (look|seem) like [a (holiday|special event|normal day)] ? ({reply}|it/-'s hard to say)
    """),
}
# {picture_it} refers to the picture once that has been mentioned, and before then to nothing.
PICTURE = lines("""
    is {photo} (in [color]|colored|black and white) ? (yes|no|yes it/picture is|it/picture's in [color])
    is {photo} (clear|blurry|recent|[a close up]) ? ({reply}|yes it/picture is|it/picture is a bit grainy)
    is {picture_it} (in [color]|black and white|[a close up]) ? (yes|no|yes {picture_it} is)
    does {picture_it} look (professional|staged|edited) ? ({reply}|no, {picture_it} looks amateur)
    (where|when) was {photo} taken ? ({unsure}|it/picture was taken (from above|long ago|{inside}))
""")
# Pronouns for what no phrase names: two things at once, or the unmentioned surroundings or bystanders.
UNLISTED = {
    "pair": lines("""
        are they/pair (close together|touching|side by side|facing each other) ? ({reply}|yes they/pair are)
        {see} [both] of them/pair (clearly|fully|) ? ({reply}|yes, they/pair are both in [view])
        what are they/pair (doing|looking at) ? ({unsure}|they/pair are just (standing|waiting) there)
        do they/pair (seem to get along|look happy together) ? ({reply}|they/pair do)
    """),
    "surroundings": ("is it/site [a (city|home|public place|business|resort)] ? ({reply}|it/site could be)",),
    "staff": ("do they/staff (keep [things] tidy|allow [visitors]|sell [anything]) there ? {reply}",),
}
