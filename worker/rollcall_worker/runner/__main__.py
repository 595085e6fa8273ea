"""`python -m rollcall_worker.runner`"""

from rollcall_worker.runner.lanes import main

main()
