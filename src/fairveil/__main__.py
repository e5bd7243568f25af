from fairveil.cli import main

main()
