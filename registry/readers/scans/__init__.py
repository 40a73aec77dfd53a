"""The pictures that models read: SPECT montages and retinal B-scans."""
