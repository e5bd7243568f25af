"""fairveil"""
