"""The things and places of the stories that have no picture."""

from dataclasses import dataclass

from viscoref.corpora.coco import CLASS_IDS

# "thing=synonym=synonym". A leading ~ marks a mass noun, and + a noun that is always plural.
_THINGS = {
    "man": """man=guy=gentleman=person, boy=kid=child, father=man=dad, businessman=man=guy, groom=man,
        batter=player=man, catcher=player, pitcher=player=guy, policeman=officer=man""",
    "woman": "woman=lady=person, girl=child=kid, lady=woman, mother=woman=mom, bride=woman=lady",
    "person": """person, child=kid, toddler=child=baby, baby=child, skier=person, surfer=person, chef=cook,
        skateboarder=skater=person, snowboarder=person, tennis player=player, baseball player=player,
        rider=person, worker=person, student=person, teenager=kid, tourist=person, farmer=person,
        spectator, passenger, pedestrian, player=person, vendor=seller, driver""",
    "animal": """dog=puppy, cat=kitten=kitty, horse=pony, sheep=lamb, cow=bull=calf, elephant, bear=cub,
        zebra, giraffe, bird=seagull=pigeon=duck, goat, deer, monkey""",
    "vehicle": """bicycle=bike, car=vehicle=taxi, motorcycle=bike=motorbike, airplane=plane=jet=aircraft,
        bus=vehicle, train=locomotive, truck=vehicle=pickup, boat=ship=sailboat, tractor, cart=wagon, van""",
    "food": """banana=fruit, apple=fruit, sandwich=burger=sub, orange=fruit, ~broccoli, carrot=vegetable,
        hot dog, pizza=pie, donut=doughnut=pastry, cake=dessert, salad, ~rice, ~bread, ~cheese, ~meat, +fries,
        ~food=meal, ~soup, tomato, cookie, egg""",
    "device": """tv=television=monitor, laptop=computer, mouse, remote=controller, keyboard, cell phone=phone,
        microwave, oven=stove, toaster, refrigerator=fridge, hair drier=dryer, lamp=light, camera, printer""",
    "furniture": """chair=seat, couch=sofa, bed, dining table=table, bench, desk=table, counter=countertop,
        shelf, cabinet=cupboard, nightstand, dresser""",
    "container": """bottle, wine glass=glass, cup=mug, bowl=dish, vase, backpack=bag, handbag=purse=bag,
        suitcase=bag, plate=dish, basket, box, pot=pan, tray, sink=basin, bathtub=tub, trash can=bin""",
    "sign": "stop sign=sign, street sign=sign, banner, billboard=sign, poster, book, menu, label, logo",
    "object": """traffic light=signal=light, fire hydrant=hydrant, parking meter=meter, umbrella,
        frisbee=disc, +skis, snowboard=board, sports ball=ball, kite, baseball bat=bat,
        baseball glove=glove=mitt, skateboard=board, surfboard=board, tennis racket=racket=racquet,
        fork, knife, spoon, toilet, clock, +scissors, teddy bear=bear=toy, toothbrush=brush,
        towel, pillow=cushion, blanket, rug=carpet, mirror,
        curtain, napkin, candle, flag, net, rock=boulder, toy, pole, painting, collar, leash, tag, ramp""",
    "clothes": """tie, hat=cap, shirt=top, jacket=coat, helmet, +glasses, +sunglasses, +shorts, +jeans=pants,
        +gloves, +shoes=sneakers, +boots, uniform=outfit, sweater, scarf, suit, +goggles, watch, apron""",
    "plant": "potted plant=plant, tree, flower, bush=shrub, ~grass, palm tree=tree, ~hay",
    "structure": """building, house=home, tower=building, church=building, fence, bridge, barn, wall, window,
        door, tent, statue, platform, pier=dock, store=shop""",
    "nature": "~water, ~snow, ~sand, mountain, hill, wave, cloud, +tracks",
    "room": """room, kitchen=room, bathroom=restroom=room, bedroom=room, living room=room, office=room,
        restaurant=cafe=place, classroom=room, hotel room=room""",
    "area": """field=pasture, park, street=road, sidewalk, beach=shore, slope=hill, court, yard=lawn, market,
        station, runway=tarmac, airport, harbor=marina, lake, river, enclosure=pen, forest, farm, stadium,
        parking lot=lot, intersection, ocean=sea, skate park=park""",
}
PEOPLE = ("man", "woman", "person")
# COCO's names that nobody says; they give the label only.
_UNSPOKEN = ("sports ball", "dining table", "hair drier")

ADJECTIVES = {
    "people": "young|young|tall|smiling|happy|lone|blond",
    "animal": "brown|small|large|baby|black and white|fluffy|young|gray|spotted|wild|cute",
    "food": "fresh|large|small|sliced|tasty|half eaten|homemade",
    "plant": "green|tall|small|leafy|pretty",
    "nature": "distant|beautiful|big",
    "room": "small|clean|messy|modern|bright|cluttered|large",
    "area": "busy|large|quiet|crowded|wide|empty|small",
    "other": "red|white|blue|black|green|yellow|large|small|old|new|colorful|big|little|shiny|blue and white",
}


@dataclass(frozen=True)
class Thing:
    kind: str
    nouns: tuple[str, ...]
    label: str | None
    mass: bool
    always_plural: bool


@dataclass(frozen=True)
class Setting:
    places: tuple[str, ...]
    """Each a preposition and a thing."""
    people: tuple[str, ...]
    activities: tuple[str, ...]
    """Each "verb: thing"."""
    things: tuple[str, ...]


def _items(text: str) -> tuple[str, ...]:
    return tuple(" ".join(item.split()) for item in text.split(","))


def _thing(kind: str, entry: str) -> tuple[str, Thing]:
    nouns = entry.lstrip("~+").split("=")
    name = nouns[0]
    label = "person" if kind in PEOPLE else name if name in CLASS_IDS else None
    spoken = tuple(noun for noun in nouns if noun not in _UNSPOKEN)
    return name, Thing(kind, spoken, label, mass=entry[0] == "~", always_plural=entry[0] == "+")


def _setting(places: str, people: str, activities: str, things: str) -> Setting:
    anyone = ("man", "man", "woman", "woman", "person", "boy", "girl", "lady")
    return Setting(_items(places), anyone + 2 * _items(people), _items(activities), _items(things))


THINGS = dict(_thing(kind, entry) for kind, entries in _THINGS.items() for entry in _items(entries))
CLOTHES = tuple(name for name, thing in THINGS.items() if thing.kind == "clothes")
# What a thing of each kind may have on or in it.
EXTRAS = {
    "animal": _items("collar, leash, tag, blanket, toy"),
    "vehicle": _items("logo, flag, window, door, label, driver, passenger"),
    "furniture": _items("book, lamp, vase, cup, laptop, pillow, remote, cat, box, candle, flower"),
    "structure": _items("clock, flag, window, door, banner, bird"),
    "container": _items("label, logo, tag"),
}

SETTINGS = (
    _setting(
        "on street, on sidewalk, at intersection, in parking lot, at market",
        "pedestrian, policeman, businessman, tourist, vendor, rider",
        "riding: bicycle, riding: motorcycle, holding: umbrella, walking: dog, talking on: cell phone,"
        "waiting for: bus, carrying: handbag, driving: truck, sitting on: bench",
        """car, bus, truck, motorcycle, bicycle, traffic light, fire hydrant, stop sign, parking meter, bench,
        building, tree, street sign, store, van, clock, tower, church, billboard, pole, bridge, poster""",
    ),
    _setting(
        "at station, at airport, on runway",
        "passenger, worker, tourist, businessman",
        "pulling: suitcase, boarding: train, watching: airplane, carrying: backpack, reading: book",
        "train, train, airplane, airplane, bus, truck, suitcase, bench, clock, platform, tracks, cart",
    ),
    _setting(
        "in field, on farm, in yard",
        "farmer, rider, child",
        "riding: horse, feeding: sheep, petting: cow, driving: tractor, playing with: dog, leading: horse",
        "horse, sheep, cow, dog, bird, goat, truck, barn, fence, tree, grass, hay, hill, house, tractor",
    ),
    _setting(
        "in enclosure, in field, in forest, by river",
        "tourist, child, worker",
        "feeding: giraffe, riding: elephant, watching: zebra, photographing: bear, looking at: bird",
        "elephant, bear, zebra, giraffe, bird, monkey, deer, tree, rock, fence, grass, bush, water, mountain",
    ),
    _setting(
        "in park, in yard, in field",
        "child, toddler, father, mother, teenager, bride, groom",
        "throwing: frisbee, flying: kite, kicking: sports ball, sitting on: bench, holding: teddy bear,"
        "eating: hot dog, playing with: dog, holding: flower",
        "dog, kite, frisbee, bench, bird, bicycle, umbrella, tree, grass, flower, statue, tent, cloud, fence",
    ),
    _setting(
        "on beach, in ocean, by lake, at harbor",
        "surfer, surfer, child, tourist",
        "riding: surfboard, carrying: surfboard, riding: wave, rowing: boat, flying: kite, under: umbrella",
        "boat, boat, surfboard, bird, umbrella, kite, chair, dog, water, sand, wave, pier, palm tree, towel",
    ),
    _setting(
        "on slope, in forest",
        "skier, skier, snowboarder, child",
        "on: skis, standing on: skis, riding: snowboard, jumping with: snowboard, carrying: backpack",
        "skis, snowboard, backpack, snow, mountain, tree, pole, flag, fence, house",
    ),
    _setting(
        "on field, in stadium",
        "batter, catcher, pitcher, baseball player, player",
        "swinging: baseball bat, throwing: sports ball, catching: sports ball, raising: baseball glove",
        "baseball bat, baseball glove, sports ball, bench, fence, grass, banner, spectator",
    ),
    _setting(
        "on court, in stadium",
        "tennis player, tennis player, player",
        "swinging: tennis racket, holding: tennis racket, hitting: sports ball, serving: sports ball",
        "tennis racket, sports ball, net, chair, bottle, fence, banner, spectator",
    ),
    _setting(
        "at skate park, on sidewalk",
        "skateboarder, skateboarder, teenager",
        "riding: skateboard, doing tricks on: skateboard, carrying: skateboard, jumping off: ramp",
        "skateboard, bicycle, bench, ramp, wall, building, tree, trash can",
    ),
    _setting(
        "in kitchen",
        "chef, mother, child",
        "cutting: cake, making: pizza, opening: refrigerator, holding: knife, using: oven, peeling: apple",
        """oven, microwave, toaster, refrigerator, sink, bowl, knife, spoon, bottle, banana, apple, orange,
        carrot, broccoli, counter, cabinet, pot, window, basket, tomato, egg, cat""",
    ),
    _setting(
        "in restaurant, on dining table, on plate, on tray",
        "chef, child, toddler, student",
        "eating: pizza, eating: sandwich, biting: donut, holding: wine glass, drinking from: cup",
        """pizza, sandwich, hot dog, donut, cake, broccoli, carrot, fork, knife, spoon, cup, wine glass, bowl,
        bottle, salad, rice, bread, cheese, meat, fries, food, soup, cookie, napkin, menu""",
    ),
    _setting(
        "in living room, in bedroom, in room, in hotel room",
        "baby, toddler, child, father, teenager",
        "watching: tv, holding: remote, lying on: bed, sitting on: couch, hugging: teddy bear, holding: cat",
        """couch, bed, chair, tv, cat, cat, dog, teddy bear, vase, potted plant, clock, remote, suitcase,
        lamp, pillow, blanket, rug, curtain, window, painting, dresser, nightstand, dining table""",
    ),
    _setting(
        "in office, in classroom, on desk",
        "student, worker, businessman",
        "typing on: laptop, using: keyboard, checking: cell phone, holding: scissors, adjusting: tie",
        "laptop, keyboard, mouse, tv, cell phone, book, scissors, cup, cat, printer, camera, lamp, shelf",
    ),
    _setting(
        "in bathroom",
        "toddler, child",
        "holding: toothbrush, using: hair drier, looking in: mirror, cleaning: sink",
        "toilet, toilet, sink, toothbrush, hair drier, cat, mirror, bathtub, towel, trash can, curtain, door",
    ),
)
