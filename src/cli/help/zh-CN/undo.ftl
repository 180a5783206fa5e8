about = 撤销上一次操作；重复运行可继续撤销更早的操作
after-help =
    DSH 此后添加的轮次绝不会被丢弃。

    示例:
      forge undo last
