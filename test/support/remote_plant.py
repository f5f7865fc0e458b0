"""One host's part of the plant: `camera START_TIME` or `arms START_TIME`.

Both parts simulate the same belt. The arms' part enables the cell, and keeps printing its score.
"""

import json
import math
import sys
from pathlib import Path

from gangue.msg import CellStatus
from std_srvs.srv import SetBool

from support.graph import Graph
from support.plant import Plant


def be_the_arms(graph, start_time):
    plant = Plant(graph, senses=False, start_time=start_time)
    statuses = graph.listen(CellStatus, "cell_status", 1)
    enable = graph.probe.create_client(SetBool, "enable")
    while True:
        graph.spin(0.3)
        if statuses and statuses[-1].state == CellStatus.STATE_DISABLED:
            enable.call_async(SetBool.Request(data=True))
        faults = {fault.code for status in statuses for fault in status.faults}
        seen = {"faults": sorted(faults), "orders": len(plant.picks), "delay": plant.longest_delay}
        print(json.dumps(seen | plant.cell.score()), flush=True)


if __name__ == "__main__":
    graph, start_time = Graph(Path()), float(sys.argv[2])
    if sys.argv[1] == "arms":
        be_the_arms(graph, start_time)
    Plant(graph, arms=(), start_time=start_time)
    graph.spin(math.inf)
