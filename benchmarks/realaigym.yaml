# The cost's weights, as in a task file, for both the acrobot and the pendubot.
weights: {time: 0.3, speed: 0.8, smoothness: 2}
