"""The three-player flowers game (Mankewitz et al., 2021): who coordinates, and what does language add?"""
