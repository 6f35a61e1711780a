package main

func Example() {
	main()
	// Output:
	// 1 MB: 200 stored as 8f990ba0
	// 6 MB: 200 stored as 402ba9ff
	// 2 MB: 200 stored as 6932fd31
	// 7 MB: 413 too large
	// 3 MB: 200 stored as 3bea8a9a
}
