# A pole on a cart. cartpole.launch.py runs the same mechanism with the paper's methods.
urdf: cartpole.urdf
actuators: {slider_to_cart: 60}
start: {cart_to_pole: 3.14159}
goal: {cart_to_pole: 0}
