from forehear.cli import main

main()
