"""Statistical audits of a released table: what could its holder learn?"""
