import sys

from vehicle_sim.cli.main import main

sys.exit(main())
