ingot_dialect(Util util ATTRS)
