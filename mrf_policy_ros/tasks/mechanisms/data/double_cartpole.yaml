# Two poles, one on the other, on a cart.
urdf: double_cartpole.urdf
actuators: {cart: 40}
goal: {cart: 0, shoulder: 3.14159, elbow: 0}
