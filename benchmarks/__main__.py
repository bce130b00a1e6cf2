import sys

from benchmarks import peers, waits

if sys.argv[1:] == ["waits"]:
    waits.main()
else:
    sys.exit(not peers.main(sys.argv[1:]))
