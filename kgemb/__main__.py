from kgemb.cli import main

main()
