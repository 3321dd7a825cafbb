from forehear.cli import program

program()
