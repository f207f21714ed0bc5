# One process per GPU of this machine (per core, if it has no GPU):
#   accelerate launch --config_file accelerate_config.yaml train.py
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_processes: auto
num_machines: 1
machine_rank: 0
rdzv_backend: static
same_network: true
use_cpu: false
# train.py picks bf16 or fp16 when the device supports it.
mixed_precision: "no"
