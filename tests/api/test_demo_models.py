from viscoref import Dialog, Ranker, Resolver


def test_the_demo_resolver_rewrites_what_refers_and_leaves_the_weather(demo_run):
    dialog = Dialog(["Is it sunny?", "Yes", "What color is his hat?"], caption="A man on a bench.")
    resolution = Resolver(demo_run.output("train_coref", "main")).resolve(dialog)
    assert [pronoun.type for pronoun in resolution.pronouns] == ["non_referential", "listed"]
    assert resolution.rewritten[1:] == ["Is it sunny?", "Yes", "What color is the man's hat?"]


def test_a_pronoun_points_to_its_object_in_a_photograph(demo_run, cat_photo):
    turns = ["Is it sunny?", "No", "Is the cat asleep?", "No, its eyes are open"]
    dialog = Dialog(turns, caption="A cat.", picture=cat_photo)
    weather, its = Resolver(demo_run.output("train_coref", "main")).resolve(dialog).pronouns
    assert weather.object is None and its.object.label == "cat"
    left, top, right, bottom = its.object.box
    # The photograph is 451 by 300, and the cat fills most of it.
    assert 0 <= left < 100 and 0 <= top < 50 and 300 < right <= 451 and 250 < bottom <= 300


def test_the_demo_ranker_retrieves_an_answer_of_the_right_kind(demo_run):
    dialog = Dialog(["Is it sunny?"], caption="A man on a bench.")
    answers = Ranker(demo_run.output("train_dialog", "main")).answer(dialog).answers
    assert len(answers) == 100
    assert answers[0].text.startswith(("yes", "no", "i ", "it ", "can't"))
