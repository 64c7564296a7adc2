"""MDPs, planning, apprenticeship learning and policy search."""
