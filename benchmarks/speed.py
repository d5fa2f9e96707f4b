"""Time clustergauge beside its peers, warm, with the answers compared: speed.py [WORD ...] [--real FOLDER].

Words keep only the rows whose names contain one of them. The exit status is 1 if an answer differs.
"""

import argparse
import sys

from threadpoolctl import threadpool_limits
from timing import THREADS, best_time, hardware, peak_beyond_input, seconds
from workloads import WORKLOADS, real_workloads


def compared(race, answer, peer_answer):
    """Whether our answer is right, and the table's cell for that."""
    if race.exact:
        exact = race.exact()
        difference = abs(answer - exact)
        text = f"from exact: ours {difference:.0e}"
        text += "" if peer_answer is None else f", peer {abs(peer_answer - exact):.0e}"
    else:
        difference = race.difference(answer, peer_answer)
        text = f"{difference:.0e}"
    agrees, text = difference <= race.tolerance, text.replace("0e+00", "0")
    return agrees, text if agrees else f"**{text}**"


def goal_of(race, target, ratio, ours):
    text, is_met = f"{target:.3g}×", ratio >= target
    if race.enough and not is_met:
        text, is_met = f"{text}, or {seconds(race.enough())}", ours <= race.enough()
    return text if is_met else f"{text} **missed**"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument(
        "--no-memory", action="store_true", help="skip the extra process that measures memory"
    )
    parser.add_argument(
        "--real", metavar="FOLDER", help="add the text and image sets there (see real_sets.py)"
    )
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    print(
        "| Work | Ours | Peer | Its time | Speed-up | Target | Answers differ by | Over the limit | Memory |"
    )
    print("| --- " * 9 + "|")
    wrong = False
    for name, peer_name, target, build in [
        *WORKLOADS,
        *(real_workloads(arguments.real) if arguments.real else ()),
    ]:
        if arguments.words and not any(word.lower() in name.lower() for word in arguments.words):
            continue
        race, against = build(), [""] * 5
        with threadpool_limits(THREADS):
            answer, ours = best_time(race.ours)
            if race.peer:
                peer_answer, peer = best_time(race.peer, least=1)
                ratio, (agrees, agreement) = peer / ours, compared(race, answer, peer_answer)
                goal = "" if target is None else goal_of(race, target, ratio, ours)
                wrong |= not agrees
                against = [peer_name, seconds(peer), f"{ratio:,.{1 if ratio < 20 else 0}f}×", goal, agreement]
            against.append(f"{ours / race.limit():.1f}×" if race.limit else "")
        allowed = 3 * race.input_bytes + 200e6
        del race, answer
        peak = None if arguments.no_memory else peak_beyond_input(build)
        memory = "" if peak is None else f"{peak / 1e6:,.0f} MB" + (" **over**" if peak > allowed else "")
        print("|", " | ".join([name, seconds(ours), *against, memory]), "|", flush=True)
    return wrong


if __name__ == "__main__":
    sys.exit(main())
