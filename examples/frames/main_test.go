package main

func Example() {
	main()
	// Output:
	// frame 1: 410825b0
	// frame 2: 4f6bc4db
	// frame 3: ee6c06b4
}
