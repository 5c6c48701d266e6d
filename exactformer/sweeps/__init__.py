"""What long sweeps need of the machine: processes, a cluster and files. It knows no claims."""
