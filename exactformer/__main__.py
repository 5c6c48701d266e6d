from exactformer.cli.main import main

main()
