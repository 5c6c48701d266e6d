"""Checking a claim: its kind's methods, its twins and its warnings; and replay."""
