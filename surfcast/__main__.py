from surfcast.cli import main

main()
