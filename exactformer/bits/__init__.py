"""How many bits a claim needs: searches over one claim in many rounded arithmetics."""
