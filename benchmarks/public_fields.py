"""MAP and log Z on fields in the UAI competitions' format, against their proven answers."""

import argparse
import json
import sys
import time
from pathlib import Path

from mrf_policy_ros.fields import log_partition, map_labels

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.small_fields import read_uai


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="lists each field's file, map_energy and ln_Z")
    manifest = parser.parse_args().manifest
    print("| field | MAP above the optimum | error of log Z | CPU time |\n" + "| --- " * 4 + "|")
    for known in json.loads(manifest.read_text())["fields"]:
        field, began = read_uai(manifest.parent / known["file"]), time.process_time()
        gap = (field.energy(map_labels(field)) - known["map_energy"]) / abs(known["map_energy"])
        error, seconds = abs(log_partition(field) - known["ln_Z"]), time.process_time() - began
        print(f"| {Path(known['file']).stem} | {abs(gap):.3%} | {error:.0e} | {seconds:.1f} s |")


if __name__ == "__main__":
    main()
