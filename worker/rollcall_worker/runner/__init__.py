"""Claims jobs, holds their leases and runs each in a child process. Never imports torch."""
