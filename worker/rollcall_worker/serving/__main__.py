"""`python -m rollcall_worker.serving`"""

from rollcall_worker.serving.server import main

main()
